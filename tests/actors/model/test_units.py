import contextlib

import pytest
from hypothesis import given
from hypothesis import strategies as st

from actors.model.units import LONGEST, format_duration, format_memory, hundredths, parse_duration


@pytest.mark.parametrize(
    ("text", "seconds"),
    [("90s", 90), ("5m", 300), ("1h30m", 5400), ("1.5h", 5400), ("250ms", 0.25), ("0", 0), (0, 0)],
)
def test_a_duration_reads_with_its_units(text, seconds):
    assert parse_duration(text) == seconds


@pytest.mark.parametrize(
    ("text", "hint"),
    [
        (300, "'300s' or '300m'"),
        ("5 minutes", "'5m'"),
        ("1hr 30min", "'1h30m'"),
        ("10sec", "'10s'"),
        ("-5m", "'90s'"),
        ("", "'90s'"),
        (True, "'90s'"),
        ("9999999d", "ten years"),
    ],
)
def test_a_wrong_duration_is_shown_its_nearest_spelling(text, hint):
    with pytest.raises(ValueError, match=hint):
        parse_duration(text)


@given(st.integers(0, int(LONGEST * 1000)))
def test_a_written_duration_reads_back(milliseconds):
    assert parse_duration(format_duration(milliseconds / 1000)) == milliseconds / 1000


@given(st.text("0123456789.dhms -e", max_size=12) | st.text())
def test_any_text_is_a_duration_in_range_or_a_value_error(text):
    with contextlib.suppress(ValueError):
        assert 0 <= parse_duration(text) <= LONGEST


@given(st.integers(0, 10_000_000))
def test_hundredths_survive_being_a_float(amount):
    assert hundredths(amount / 100) == amount


def test_memory_is_written_in_the_unit_that_suits_it():
    assert [format_memory(it) for it in (819, 2048, 2970)] == ["819 MB", "2 GB", "2.9 GB"]
