import math
from contextlib import suppress
from dataclasses import replace

import msgpack
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from actors.model.errors import Invalid, Refused
from actors.model.frames import (
    NO_STAMP,
    PROTOCOL,
    CacheMount,
    Download,
    ImageState,
    Launch,
    Observed,
    Orders,
    Prewarm,
    Report,
    Usage,
    Workload,
)
from actors.model.host import Machine
from actors.model.runner import Allocation, Exit, Limits, Peaks
from transport.link.codec import (
    LARGEST_REPORT,
    TooLarge,
    decode_orders,
    decode_report,
    encode_orders,
    encode_report,
)

WORKLOAD = Workload("r", "z-r", "p", "i", "docker", Allocation(100, 512, runner=Limits(100, 512)))
REPORT = Report(
    "session",
    7,
    (1_800_000_000, 1, 2),
    (Observed(WORKLOAD, "ended", exit=Exit(-9, "runner", log="é"), peaks=Peaks(cpus=0)),),
    Machine(cpus=4, memory_mb=8192, unavailable={"podman": "no socket"}),
    Usage(12.5, load=0.0, memory_available_mb=100),
    (ImageState("image", 1, "pulling", 40),),
)
LAUNCH = Launch(
    WORKLOAD,
    "jit",
    env=(("A", "b"),),
    cache=CacheMount("/c", "k", 2**62),
    download=Download("u", "f"),
)
ORDERS = Orders(
    (1, 2, 3), "session", start=(LAUNCH,), stop=("a",), prewarm=(Prewarm("docker", "i", True, 1),)
)

VALUES = st.recursive(
    st.none()
    | st.booleans()
    | st.integers(-(2**63), 2**64 - 1)
    | st.floats()
    | st.text(max_size=5)
    | st.binary(max_size=5),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.text(max_size=3), inner),
    max_leaves=4,
)


def paths(value, path=()):
    if isinstance(value, dict | list):
        for key in value if isinstance(value, dict) else range(len(value)):
            yield (*path, key)
            yield from paths(value[key], (*path, key))


def altered(path, value, body=None):
    part = frame = msgpack.unpackb(body or encode_report(REPORT))
    for key in path[:-1]:
        part = part[key]
    part[path[-1]] = value
    return msgpack.packb(frame)


def test_frames_read_back_the_same():
    assert decode_report(encode_report(REPORT)) == REPORT
    assert decode_orders(encode_orders(ORDERS)) == ORDERS


def test_defaults_are_left_out_but_for_those_that_change_between_releases():
    bare = msgpack.unpackb(encode_report(Report("s", 1, NO_STAMP)))
    assert bare == {"session": "s", "number": 1, "seen": [0, 0, 0], "protocol": PROTOCOL}
    assert "tmpfs" in msgpack.unpackb(encode_report(REPORT))["machine"]["features"]


@pytest.mark.parametrize("place", [(), ("machine",), ("usage",), ("runners", 0, "workload")])
def test_an_unknown_field_is_ignored(place):
    assert decode_report(altered((*place, "later"), [-(2**60)])) == REPORT


def test_another_protocol_gives_a_bare_report_whatever_else_it_holds():
    report = decode_report(msgpack.packb({"protocol": 99, "session": [], "runners": "new"}))
    assert report == Report("", 0, NO_STAMP, protocol=99)


@pytest.mark.parametrize("figure", [math.nan, math.inf, -1, "12", True, [], 2**63])
@pytest.mark.parametrize("name", ["cpu_percent", "memory_available_mb"])
def test_an_unusable_usage_figure_is_dropped_alone(name, figure):
    usage = replace(REPORT.usage, **{name: None})
    assert decode_report(altered(("usage", name), figure)) == replace(REPORT, usage=usage)


@pytest.mark.parametrize("number", [-1, 2**63, 1e300, math.nan])
@pytest.mark.parametrize(
    "path",
    [
        ("number",),
        ("seen", 1),
        ("machine", "cpus"),
        ("runners", 0, "workload", "allocation", "cpus"),
    ],
)
def test_an_absurd_number_elsewhere_is_refused_by_name(path, number):
    with pytest.raises(Invalid, match=r"number|seen|cpus"):
        decode_report(altered(path, number))


MALFORMED = {
    "not one msgpack value": encode_report(REPORT)[:-1],
    "not a msgpack map": b"\x01",
    "nested too deeply": b"\x91" * 5000,
    "list of over": b"\xdd\x7f\xff\xff\xff",
    "lists and maps": msgpack.packb([[[]] * 20_000] * 11),
    "protocol": msgpack.packb({"session": "s"}),
    "runners.0.phase": altered(("runners", 0, "phase"), "asleep"),
}


@pytest.mark.parametrize("cause", MALFORMED)
def test_a_malformed_frame_is_refused_with_its_cause(cause):
    with pytest.raises(Invalid, match=cause):
        decode_report(MALFORMED[cause])


def test_an_oversized_frame_is_refused():
    with pytest.raises(TooLarge, match="8 MB"):
        decode_report(altered(("later",), "x" * LARGEST_REPORT))


def test_text_that_is_not_unicode_still_crosses():
    assert decode_report(encode_report(Report("a\udc80", 1, NO_STAMP))).session == "a?"


CODECS = pytest.mark.parametrize(
    ("body", "encode", "decode"),
    [
        (encode_report(REPORT), encode_report, decode_report),
        (encode_orders(ORDERS), encode_orders, decode_orders),
    ],
    ids=["report", "orders"],
)


@CODECS
@settings(max_examples=300)
@given(data=st.data())
def test_damaged_bytes_are_refused_or_give_a_sound_frame(body, encode, decode, data):
    start = data.draw(st.integers(0, len(body)))
    damaged = body[:start] + data.draw(st.binary(max_size=4)) + body[start + 1 :]
    with suppress(Refused):
        frame = decode(damaged)
        assert encode(decode(encode(frame))) == encode(frame)


@settings(max_examples=400)
@given(st.sampled_from([*paths(msgpack.unpackb(encode_report(REPORT)))]), VALUES)
def test_any_value_in_any_place_is_refused_or_gives_a_sound_report(path, value):
    try:
        report = decode_report(altered(path, value))
    except Refused:
        assert path[0] != "usage"
    else:
        assert decode_report(encode_report(report)) == report
