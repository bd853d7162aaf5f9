"""The stand-in's webhook: its record of deliveries, from which one can be sent again."""

import uuid
from collections import deque
from collections.abc import Callable
from dataclasses import dataclass, field
from itertools import count

from actors.runtime import now
from zoomies.sim.github.records import Json

HOOK_ID = 1  # The organisation's webhook and the App's are one here.
KEPT = 10_000


@dataclass(slots=True, eq=False)
class Delivery:
    id: int
    guid: str
    at: float
    again: bool
    payload: Json = field(repr=False)
    status: int = 0  # Until its receiver answers.


class Hook:
    def __init__(self) -> None:
        self.deliveries: deque[Delivery] = deque(maxlen=KEPT)
        self.carry: Callable[[Delivery], object] = lambda delivery: None
        self._ids = count(1)

    def send(self, payload: Json, earlier: Delivery | None = None) -> None:
        id = next(self._ids)
        guid = earlier.guid if earlier else str(uuid.UUID(int=id))
        self.deliveries.append(delivery := Delivery(id, guid, now(), bool(earlier), payload))
        self.carry(delivery)
