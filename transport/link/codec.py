"""Frames as msgpack. Their shape comes from the dataclasses, so a new field needs no change here.

A default is left out and an unknown field is ignored, which lets the two ends differ by a release.
"""

from dataclasses import fields
from typing import Any, TypeVar

import msgpack
from pydantic import TypeAdapter, ValidationError

from actors.model.errors import Invalid, Refused
from actors.model.frames import NO_STAMP, PROTOCOL, Orders, Report, Usage

T = TypeVar("T")

MEDIA_TYPE = "application/msgpack"
LARGEST_REPORT = 8 << 20
LARGEST_ORDERS = 64 << 20  # Each runner to start brings a JIT config of several kilobytes.
LONGEST_LIST = 20_000
MOST_PARTS = 200_000  # An empty list is one byte in a frame, and 64 in memory.
LARGEST_NUMBER = 10**15  # Above any Unix time in milliseconds.

_REPORT = TypeAdapter(Report)
_ORDERS = TypeAdapter(Orders)
_FIGURES = {it.name: isinstance(0.5, it.type) for it in fields(Usage)}  # type: ignore[arg-type]
_SIGNED = ("code",)  # A process that a signal ended has a negative one.


class TooLarge(Refused):
    def __init__(self, limit: int) -> None:
        super().__init__("too_large", f"the frame is over the limit of {limit >> 20} MB")


def encode_report(report: Report) -> bytes:
    frame = _REPORT.dump_python(report, exclude_defaults=True)
    # The defaults of these two change between releases, so the other end must not assume its own.
    frame["protocol"] = report.protocol
    if report.machine:
        frame["machine"] = report.machine.model_dump()
    return _pack(frame)


def encode_orders(orders: Orders) -> bytes:
    return _pack(_ORDERS.dump_python(orders, exclude_defaults=True))


def decode_report(body: bytes) -> Report:
    """Raises `Invalid` or `TooLarge`. Of another protocol's frame, only that number is read."""
    frame = _unpack(body, LARGEST_REPORT)
    protocol = frame.get("protocol")
    if type(protocol) is not int or not 0 <= protocol <= LARGEST_NUMBER:
        raise Invalid("must be the number of the agent's protocol", "protocol")
    if protocol != PROTOCOL:
        return Report("", 0, NO_STAMP, protocol=protocol)
    frame["usage"] = _usable(frame.get("usage"))
    report = _validate(_REPORT, frame)
    _refuse_absurd(report, "")
    return report


def decode_orders(body: bytes) -> Orders:
    return _validate(_ORDERS, _unpack(body, LARGEST_ORDERS))


def _pack(frame: dict[str, Any]) -> bytes:
    return msgpack.packb(frame, unicode_errors="replace")


def _unpack(body: bytes, limit: int) -> dict[str, Any]:
    if len(body) > limit:
        raise TooLarge(limit)
    parts = 0

    def count(part: Any) -> Any:
        nonlocal parts
        parts += 1
        if parts > MOST_PARTS:
            raise Invalid(f"the frame has over {MOST_PARTS} lists and maps")
        return part

    hook = count if len(body) > MOST_PARTS else None  # Each part takes a byte at least.
    try:
        frame = msgpack.unpackb(
            body,
            list_hook=hook,
            object_hook=hook,
            max_array_len=LONGEST_LIST,
            max_map_len=LONGEST_LIST,
            max_ext_len=0,
        )
    except msgpack.StackError:
        raise Invalid("the frame is nested too deeply") from None
    except (ValueError, msgpack.UnpackException):
        raise Invalid(
            f"the frame is not one msgpack value, or has a list of over {LONGEST_LIST} items"
        ) from None
    if not isinstance(frame, dict):
        raise Invalid("the frame is not a msgpack map")
    return frame


def _validate(kind: TypeAdapter[T], frame: dict[str, Any]) -> T:
    try:
        return kind.validate_python(frame, extra="ignore")
    except ValidationError as failure:
        # Only the place and the rule are told: the value may be a secret.
        error = failure.errors(include_input=False, include_url=False)[0]
        raise Invalid(error["msg"], ".".join(map(str, error["loc"]))[:200] or None) from None


def _usable(usage: object) -> dict[str, float] | None:
    """A broken gauge must not silence a host whose runners are fine."""
    if not isinstance(usage, dict):
        return None
    return {
        name: figure if fractional else int(figure)
        for name, fractional in _FIGURES.items()
        if type(figure := usage.get(name)) in (int, float)
        and figure is not None
        and 0 <= figure <= LARGEST_NUMBER
    }


def _refuse_absurd(value: Any, name: str) -> None:
    kind = type(value)
    if kind is int or kind is float:
        if not (-LARGEST_NUMBER if name in _SIGNED else 0) <= value <= LARGEST_NUMBER:
            raise Invalid(f"must be a number from 0 to {LARGEST_NUMBER}", name)
    elif kind is tuple:
        for item in value:
            _refuse_absurd(item, name)
    else:
        for field in getattr(kind, "__dataclass_fields__", ()):
            if (inner := getattr(value, field)) and type(inner) is not str:
                _refuse_absurd(inner, field)
