"""Things that the simulated world does later, kept by an actor so that each costs no task."""

from collections.abc import Callable

from actors.runtime import Actor, now


class _Item:
    __slots__ = ("do",)

    def __init__(self, do: Callable[[], object]) -> None:
        self.do = do


class Agenda(Actor):
    def after(self, delay: float, do: Callable[[], object]) -> None:
        """Never at once, and in the order asked when the delays end together."""
        if delay:
            self.at(now() + delay, _Item(do))
        else:
            self.post(_Item(do))

    def receive(self, message: object) -> None:
        assert isinstance(message, _Item)
        message.do()
