"""The pure readers of what engines, jobs and operators write."""

import os

import pytest
from hypothesis import given
from hypothesis import strategies as st

from actors.model.ports.machine import ContainerUsage, EngineError
from transport.engine import cache, df, gauges, lines, logins, terms

HEADER = "Filesystem     1024-blocks  Used Available Capacity Mounted on\n"


def test_df_rows_are_matched_by_mount_point_and_rounded_up():
    output = f"{HEADER}tmpfs 65536 1025 64511 2% /tmp\noverlay 900 800 100 89% /\n"
    assert df.used_mb(output, {"/tmp": 64, "/work": 64}) == {"/tmp": 2}


@pytest.mark.parametrize("used", ["-1", "65537", "1e3", "٣", "9" * 5000])
def test_a_df_figure_that_cannot_be_true_is_unmeasured(used):
    assert df.used_mb(f"{HEADER}tmpfs 65536 {used} 0 100% /tmp", {"/tmp": 64}) == {}


@given(st.text(), st.integers(0, 10**16))
def test_no_df_output_puts_a_folder_outside_its_size(noise, used):
    found = df.used_mb(f"tmpfs 1 {used} 1 1% /tmp\n{noise}", {"/tmp": 64})
    assert all(0 <= it <= 64 for it in found.values())


@given(st.lists(st.text("ab\n")))
def test_lines_do_not_depend_on_where_the_output_was_cut(pieces):
    cutter = lines.Lines((heard := []).append)
    for piece in pieces:
        cutter.feed(piece)
    cutter.close()
    assert heard == "".join(pieces).splitlines()


def test_an_endless_line_is_cut_short():
    cutter = lines.Lines((heard := []).append)
    for piece in ["x" * 10_000] * 10 + ["\nnext\r\n"]:
        cutter.feed(piece)
    assert heard == ["x" * lines.LONGEST, "next"]


@pytest.mark.parametrize("key", ["inactive_file", "total_inactive_file"])
def test_memory_leaves_out_the_cache_that_the_kernel_can_take_back(key):
    cpu = {"cpu_usage": {"total_usage": 25e8}, "throttling_data": {"throttled_periods": 4}}
    stats = {"cpu_stats": cpu, "memory_stats": {"usage": 300 << 20, "stats": {key: 100 << 20}}}
    assert gauges.usage_in(stats) == ContainerUsage(2.5, 4, 200)


def test_an_entry_is_as_young_as_its_newest_file(tmp_path):
    for name, folder_age, file_age in (("a", 1, 9), ("b", 5, 5), ("c", 3, 3)):
        (tmp_path / name).mkdir()
        (tmp_path / name / "f").write_bytes(bytes(100))
        os.utime(tmp_path / name / "f", (0, file_age))
        os.utime(tmp_path / name, (0, folder_age))
    going = [[it.name for it in cache.surplus(tmp_path, limit)] for limit in (300, 299, 100)]
    assert going == [[], ["c"], ["c", "b"]]


@pytest.mark.parametrize(
    ("image", "user"),
    [("docker:27-dind", "hub"), ("acme/ci", "hub"), ("ghcr.io/a/b", "gh"), ("ghcr.io.x/a", None)],
)
def test_a_login_goes_only_to_its_own_registry(image, user):
    known = {"https://index.docker.io/v1/": {"auth": "aHViOnA="}, "ghcr.io": {"username": "gh"}}
    assert (logins.login_for(image, known) or {}).get("username") == user


@pytest.mark.parametrize("content", ["{", "[]", '{"auths": 1}'])
def test_a_damaged_login_file_names_the_setting(tmp_path, content):
    (tmp_path / "config.json").write_text(content)
    with pytest.raises(EngineError, match="registry_auth_file"):
        logins.read_logins(str(tmp_path / "config.json"))


@pytest.mark.parametrize("name", ["", "..", "a/b", "a?b", "a\n"])
def test_a_name_that_is_not_plain_is_refused(name):
    with pytest.raises(EngineError):
        terms.plain(name)
