"""`apply` and `export`, from the command line to a real controller."""

import pytest

from tests.daemon import daemon

__all__ = ["daemon"]

FLEET = """\
[runners]
env = { PROXY = "hush" }

[[hosts]]
name = "one"
labels = { zone = "café" }

[[hosts]]
name = "later"

[[pools]]
name = "ci"
max_runners = 3
host_selector = { zone = "café" }
provision_timeout = "0s"
env = { KEY = "hush" }

[[simulation.faults]]
kind = "host_silent"
host = "one"
at = "1m"
for = "1m"
"""


@pytest.fixture
def written(tmp_path):
    def write(text):
        (tmp_path / "fleet.toml").write_text(text, encoding="utf-8")
        return tmp_path / "fleet.toml"

    return write


async def test_apply_shows_its_plan_and_a_second_run_changes_nothing(daemon, written):
    await daemon.join()
    before = daemon.fleet.snapshot
    rehearsed = await daemon.says("apply", written(FLEET), "--dry-run")
    assert daemon.fleet.snapshot is before
    said = await daemon.says("apply", written(FLEET))
    assert said.splitlines()[:-1] == rehearsed.splitlines()[:-1]
    assert "+ pool ci\n" in said
    assert "auto_adjust: false -> default" in said
    assert "host later has not joined" in said
    assert "hush" not in said
    assert daemon.fleet.snapshot.host("one").capacity == 3
    after = daemon.fleet.snapshot
    assert (await daemon.json("apply", written(FLEET), "--prune"))["steps"] == []
    assert not daemon.fleet.snapshot.since(after)


async def test_a_refused_apply_changes_nothing_at_all(daemon, written):
    await daemon.join()
    await daemon.says("apply", written(FLEET))
    before = daemon.fleet.snapshot
    more = FLEET + '[scheduler]\nhost_order = "best_fit"\n[[pools]]\nname = "new"\n'
    wrong = await daemon.cli("apply", written(more + 'installation = "nobody"\n'))
    stranding = written(more.replace('labels = { zone = "café" }', ""))
    stranded = await daemon.cli("apply", stranding)
    assert (wrong.status, stranded.status) == (2, 1)
    assert "pools[new].installation" in wrong.err
    assert "--confirm" in stranded.err
    assert not daemon.fleet.snapshot.since(before)
    await daemon.says("apply", stranding, "--confirm")
    assert daemon.fleet.snapshot.host("one").labels == {}


async def test_an_export_holds_no_secret_passes_check_and_applies_as_no_change(daemon, written):
    await daemon.join()
    await daemon.says("apply", written(FLEET))
    text, keys = await daemon.says("export"), daemon.github.keys
    assert not [it for it in ("hush", keys.token, keys.webhook_secret) if it in text]
    assert (await daemon.json("check", written(text)))["pools"][0]["room"] == 3
    assert await daemon.says("apply", written(text), "--prune") == "No changes.\n"
    assert daemon.fleet.snapshot.pool("ci").env == {"KEY": "hush"}


async def test_only_prune_deletes(daemon, written):
    await daemon.pool("old")
    path = written('[[pools]]\nname = "new"\n')
    assert "pool old is not in the file" in await daemon.says("apply", path)
    assert "- pool old" in await daemon.says("apply", path, "--prune")
    assert [it.name for it in daemon.fleet.snapshot.pools.values() if it.active] == ["new"]
