"""How times, CPUs and lists are shown."""

from collections.abc import Mapping
from datetime import UTC, datetime
from string import digits
from typing import Annotated, Generic, TypeVar

from pydantic import PlainSerializer, WithJsonSchema, computed_field

from actors.model.schema import Spec
from actors.model.snapshot import Named
from actors.sizing.shape import UNBOUNDED
from zoomies.store.listings import COUNTED

T = TypeVar("T")
_LAST_SECOND = 253_402_300_799.0  # Of the year 9999. A webhook's times are a stranger's.


def iso(seconds: float) -> str:
    moment = datetime.fromtimestamp(min(max(seconds, 0), _LAST_SECOND), UTC)
    return moment.isoformat(timespec="milliseconds").replace("+00:00", "Z")


Moment = Annotated[
    float, PlainSerializer(iso, str), WithJsonSchema({"type": "string", "format": "date-time"})
]


class Items(Spec, Generic[T]):
    items: list[T]


class Page(Spec, Generic[T]):
    """Newest first."""

    items: list[T]
    total: int
    limit: int
    offset: int

    @computed_field  # type: ignore[prop-decorator]
    @property
    def total_is_exact(self) -> bool:
        """False when there may be more: the count stops 10,000 past the offset."""
        return self.total != self.offset + COUNTED


def cores(hundredths: int | None) -> float | None:
    """None for a figure that was never measured."""
    return None if hundredths is None or hundredths == UNBOUNDED else hundredths / 100


def measured(mb: int) -> int | None:
    return None if mb == UNBOUNDED else mb


def name_in(shelf: Mapping[str, Named], id: str | None) -> str | None:
    """What has been deleted is known only by its id."""
    return shelf[id].name if id and id in shelf else id


def name_order(name: str) -> tuple[str, int, str]:
    """Puts linux-4 before linux-16."""
    return name.lower().rstrip(digits), len(name), name
