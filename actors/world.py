"""What the controller's actors share: the ports, each other's addresses, and what is published."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from random import Random

from actors.model.chronicle import Histogram
from actors.model.installation import Installation
from actors.model.ports.github import GitHub, Pacer
from actors.model.ports.link import Downlink, Pins
from actors.model.ports.store import Document, Record, Store
from actors.model.snapshot import Change, Snapshot
from actors.model.views import Board
from actors.runtime import Actor, Address, message

PASS_BOUNDS = (0.0005, 0.001, 0.0025, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1.0, 2.5)


@dataclass(slots=True)
class World:
    store: Store
    link: Downlink
    github: Callable[[Installation, Pacer], GitHub]
    epoch: int  # Higher at each start of a controller.
    random: Random = field(default_factory=Random)
    snapshot: Snapshot = field(default_factory=Snapshot)
    board: Board = field(default_factory=Board)
    passes: Histogram = field(default_factory=lambda: Histogram(PASS_BOUNDS))  # Their seconds.
    pins: Callable[[], Pins] = Pins  # A function, since the key is made when it is first needed.
    addresses: dict[str, Address] = field(default_factory=dict)
    """By the id of a pool, host or installation, or `config`, `scheduler` or `placement`."""

    def tell(self, name: str, message: object) -> None:
        """Mail for something that was deleted goes nowhere."""
        if address := self.addresses.get(name):
            address.tell(message)


@message
class Reconfigured:
    """The world has a new snapshot, and this part of it may concern the receiver."""

    change: Change


@message
class Restarted:
    """The named actor has forgotten all that it did not store, and is to be told again."""

    name: str


class Member(Actor):
    """An actor of the controller."""

    def __init__(self, world: World) -> None:
        self.world = world

    def commit(
        self,
        put: Sequence[Record],
        delete: Sequence[Document] = (),
        then: object = None,
        otherwise: Callable[[], None] | None = None,
    ) -> None:
        """Posts `then` once the records are durable. A failed commit is a crash."""

        def done(error: Exception | None) -> None:
            if error:
                self.fail(error)
            if self.address.actor is not self:
                if otherwise:
                    otherwise()
            elif then is not None:
                self.post(then)

        self.world.store.commit(put, delete, done)
