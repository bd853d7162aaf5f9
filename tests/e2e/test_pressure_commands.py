"""Throttles and loans as an operator sees them, through the API and the command line."""

import pytest

from actors.model.frames import Usage
from tests.daemon import daemon, until  # noqa: F401
from zoomies.sim.pretend import PretendSite


@pytest.fixture
def sample(monkeypatch):
    """Sets what every pretend host says of its machine."""
    sites, watch = [], PretendSite.watch
    monkeypatch.setattr(PretendSite, "watch", lambda it, tell: sites.append(it) or watch(it, tell))

    def show(usage):
        for site in sites:
            site.usage = usage
            site.changed()

    return show


async def test_a_throttle_is_shown_and_cleared_by_a_command(daemon, sample):  # noqa: F811
    await daemon.join()
    (host_id,) = daemon.fleet.snapshot.hosts
    sample(Usage(99, 0, 40, 9000))
    await until(lambda: daemon.fleet.board.hosts[host_id].rung)
    assert "throttled to 3 of 4 slots" in await daemon.says("hosts", "list")
    shown = await daemon.json("hosts", "get", "one")
    assert (shown["effective_capacity"], shown["free"], shown["capacity"]) == (3, 3, 4)

    cleared = await daemon.json("hosts", "clear-throttle", "one")
    assert (cleared["throttle_rung"], cleared["effective_capacity"]) == (0, 4)
    assert "host.throttle_clear" in str(await daemon.items("/audit"))
    assert (await daemon.api.post("/hosts/nowhere/throttle/clear")).status_code == 404


async def test_a_loan_is_shown_on_its_runner_and_its_host(daemon, sample):  # noqa: F811
    engine = await daemon.join()
    sample(Usage(5, 0, 0, 16000))
    engine.on_job = lambda runner, job: engine.use(runner.launch.workload.id, 16, 100, 10)
    await daemon.pool(cpu_burst={"mode": "automatic"})
    daemon.github.queue(["ci"])

    async def lent():
        return (await daemon.call("GET", "/hosts/one"))["lent_cpus"]

    assert await until(lent) == 5.63
    assert "boosted to 7.5 CPU" in await daemon.says("runners", "list")
