from datetime import datetime

import pytest
from hypothesis import given
from hypothesis import strategies as st

from actors.model.errors import Invalid
from actors.model.pool import PoolSpec
from actors.model.schedule import scheduled
from actors.model.schema import validate

WEEK = {"mon-fri 08:00-18:00": 2, "fri-sun 22:00-02:30": 1, "12:00-13:00": 3}


def at(text):
    return datetime.fromisoformat(text).timestamp()


@pytest.mark.parametrize(
    ("moment", "count", "until"),
    [
        ("2026-03-27T07:59Z", 0, "2026-03-27T08:00Z"),
        ("2026-03-27T08:00Z", 2, "2026-03-27T12:00Z"),
        ("2026-03-27T12:30Z", 3, "2026-03-27T13:00Z"),
        ("2026-03-29T00:30Z", 1, "2026-03-29T01:30Z"),  # The night when the clocks go forward.
        ("2026-03-30T07:00Z", 2, "2026-03-30T11:00Z"),
    ],
)
def test_windows_follow_the_wall_clock_of_their_zone(moment, count, until):
    assert scheduled(WEEK, "Europe/London", at(moment)) == (count, at(until))


@given(st.integers(1_770_000_000, 1_800_000_000), st.sampled_from(["UTC", "America/Santiago"]))
def test_the_count_holds_until_the_moment_that_is_named(moment, zone):
    count, until = scheduled(WEEK, zone, moment)
    assert until > moment
    assert {scheduled(WEEK, zone, it)[0] for it in ((moment + until) / 2, until - 0.5)} == {count}


@pytest.mark.parametrize(
    ("fields", "words"),
    [
        ({"warm_schedule": {"weekdays 9-5": 1}}, "write it like"),
        ({"warm_schedule": {"09:00-24:30": 1}}, "write it like"),
        ({"warm_schedule": {"09:00-17:00": 5}}, "max_runners"),
        ({"time_zone": "Europe"}, "not a time zone"),
        ({"time_zone": "../passwd"}, "not a time zone"),
    ],
)
def test_a_bad_schedule_is_explained(fields, words):
    with pytest.raises(Invalid, match=words):
        validate(PoolSpec, {"name": "ci"} | fields)


async def test_runners_are_warm_in_their_window_and_go_after_it(yard):
    await yard.host()
    # The yard's clock begins at 07:13:20 on a Wednesday in Tokyo.
    await yard.pool(warm_schedule={"wed 07:15-07:30": 2}, time_zone="Asia/Tokyo")
    await yard.wait(99)
    assert not yard.rows
    await yard.wait(900)
    assert yard.states() == ["idle", "idle"]
    await yard.wait(2)
    yard.assert_nothing_left()
