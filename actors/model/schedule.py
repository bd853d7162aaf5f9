"""Weekly windows, such as `mon-fri 08:00-18:00`, and how many warm runners they ask for."""

import math
import re
from collections.abc import Mapping
from datetime import datetime, timedelta
from typing import Annotated, NamedTuple
from zoneinfo import ZoneInfo

from pydantic import AfterValidator, Field

from actors.model.schema import Count

DAYS = ("mon", "tue", "wed", "thu", "fri", "sat", "sun")
DAY = timedelta(days=1)
_DAY, _TIME = f"({'|'.join(DAYS)})", r"([01]?\d|2[0-3]|24(?=:00)):([0-5]\d)"
_WINDOW = re.compile(f"(?:{_DAY}(?:-{_DAY})? )?{_TIME}-{_TIME}", re.ASCII)


class Window(NamedTuple):
    days: frozenset[int]  # Those on which it opens. Monday is 0.
    opens: timedelta  # After that day's midnight, on the wall clock.
    closes: timedelta


def parse_window(text: str) -> Window:
    if not (found := _WINDOW.fullmatch(text.strip().lower())):
        raise ValueError("write it like 'mon-fri 08:00-18:00', 'sat 22:00-02:00' or '09:00-17:00'")
    first = DAYS.index(found[1] or "mon")
    last = DAYS.index(found[2] or found[1] or "sun")
    days = frozenset((first + step) % 7 for step in range((last - first) % 7 + 1))
    opens, closes = (timedelta(hours=int(found[n]), minutes=int(found[n + 1])) for n in (3, 5))
    return Window(days, opens, closes if closes > opens else closes + DAY)


def _window(text: str) -> str:
    parse_window(text)
    return text


def _zone(name: str) -> str:
    try:
        ZoneInfo(name)
    except (KeyError, ValueError, OSError):
        raise ValueError("is not a time zone: name one like Europe/London or UTC") from None
    return name


Schedule = Annotated[dict[Annotated[str, AfterValidator(_window)], Count], Field(max_length=50)]
TimeZone = Annotated[str, Field(max_length=64), AfterValidator(_zone)]


def scheduled(schedule: Mapping[str, int], zone: str, moment: float) -> tuple[int, float]:
    """The most that an open window asks for, and when a window next opens or closes."""
    local = datetime.fromtimestamp(moment, ZoneInfo(zone))
    today = local.replace(hour=0, minute=0, second=0, microsecond=0, fold=0)
    count, edge = 0, math.inf
    for text, asked in schedule.items():
        window = parse_window(text)
        for day in (today + step * DAY for step in range(-1, 8)):
            if day.weekday() in window.days:
                opens, closes = ((day + it).timestamp() for it in (window.opens, window.closes))
                count = max(count, asked if opens <= moment < closes else 0)
                edge = min([edge, *(it for it in (opens, closes) if it > moment)])
    return count, edge
