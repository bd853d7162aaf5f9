"""History, scaling events, the live stream, downloads and metrics of a running fleet."""

import csv
import io

import pytest
from prometheus_client.parser import text_string_to_metric_families

from actors.model.frames import Elastic, JoinRequest, Observed, Usage, Workload
from actors.model.host import Machine
from actors.model.runner import Allocation
from actors.model.views import HostStatus
from tests.daemon import open_daemon, until
from transport.link.client import join
from zoomies import chronicler
from zoomies.api.operations import live


@pytest.fixture
async def daemon(tmp_path, monkeypatch):
    monkeypatch.setattr(chronicler, "LOOK_EVERY", 0.01)
    monkeypatch.setattr(chronicler, "SAMPLE_EVERY", 1.0)
    monkeypatch.setattr(live, "AT_MOST_EVERY", 0.01)
    async with open_daemon(tmp_path / "state") as it:
        await it.install()
        await it.pool(env={"KEY": "a pool's secret"})
        yield it


async def scaling(daemon, kind):
    async def recorded():
        return [it for it in await daemon.items("/scaling-events") if it["kind"] == kind]

    return (await until(recorded))[-1]["reason"]


async def metrics(daemon):
    reply = await daemon.api.get(f"{daemon.url}/metrics")
    return {
        (it.name.removeprefix("zoomies_"), *sorted(it.labels.values())): it.value
        for family in text_string_to_metric_families(reply.text)
        for it in family.samples
    }


async def test_a_stuck_job_is_explained_and_its_story_is_in_the_events_and_the_history(daemon):
    await daemon.join(capacity=1)
    await daemon.call("POST", "/hosts/one/cordon")
    job = daemon.github.queue(["ci"])
    refusal = "no host can take a new docker runner (1 cordoned)"
    assert await scaling(daemon, "refused") == f"cannot scale ci 0 -> 1: {refusal}"
    why = await daemon.call("GET", f"/jobs/{job.id}/explanation")
    assert (why["code"], why["summary"]) == ("no_capacity", f"N{refusal[1:]}.")
    assert "uncordon" in why["fix"]

    await daemon.call("POST", "/hosts/one/cordon", {"cordoned": False})
    await daemon.job_is(job, "in_progress")
    assert (await scaling(daemon, "scale_up")).startswith("scaled ci 0 -> 1: ")

    async def sampled():
        points = (await daemon.call("GET", "/history"))["points"]
        return [it for it in points if it["started"]]

    (point,) = await until(sampled)
    assert (point["started"], point["slots"], point["runners"]) == (1, 1, 1)
    assert point["mean_wait_s"] == point["max_wait_s"] is not None
    daemon.github.finish(job)
    assert (await scaling(daemon, "scale_down")).endswith("its job is done")
    assert len([it for it in await daemon.items("/scaling-events") if it["kind"] == "refused"]) == 1


async def test_metrics_count_a_job_without_naming_it(daemon):
    await daemon.join('a "host"', capacity=2)
    job = daemon.github.queue(["ci"])
    runner = (await daemon.job_is(job, "in_progress"))["runner"]
    await daemon.runners_are("busy")
    seen = await metrics(daemon)
    assert (seen["runners", "busy", "ci"], seen["jobs_queued", "ci"]) == (1, 0)
    assert (seen["hosts", "healthy"], seen["host_throttle_level", 'a "host"']) == (1, 0)
    assert (seen["host_capacity",], seen["host_capacity_used",]) == (2, 1)
    assert seen["host_allocatable_memory_bytes",] == 15565 << 20
    assert seen["reconcile_duration_seconds_count",] > 0
    assert not {runner, str(job.id)} & {label for series in seen for label in series[1:]} - {"1"}
    daemon.github.finish(job, "failure")
    await daemon.job_is(job, "completed")
    await until(lambda: _has(daemon, ("jobs_total", "ci", "failure")))
    assert (await metrics(daemon))["job_queue_wait_seconds_count",] == 1


async def _has(daemon, series):
    return (await metrics(daemon)).get(series)


async def test_a_hosts_usage_is_absent_when_stale_and_its_decisions_count_once(daemon):
    token, hosts = (await daemon.call("POST", "/join-tokens"))["token"], daemon.fleet.board.hosts
    # With no agent to report, its actor leaves the status that is put here alone.
    id = (await join(daemon.url, JoinRequest(token=token, name="one", machine=Machine()))).host_id
    await until(lambda: id in hosts)
    workload = Workload("r", "r", daemon.fleet.snapshot.pool("ci").id, "i", "docker", Allocation())
    runner = Observed(workload, "running", elastic=Elastic("observing", memory_outcome="healthy"))
    hosts[id] = HostStatus(0.0, "healthy", 1.0, Usage(cpu_percent=40.0), runners=(runner,))
    assert (
        await until(
            lambda: _has(daemon, ("elastic_cpu_decisions_total", "ci", "observe", "observing"))
        )
        == 1
    )
    assert (await metrics(daemon))["host_cpu_usage_percent", "one"] == 40
    hosts[id] = HostStatus(0.0, "healthy", 1.0, runners=(runner,))
    seen = await metrics(daemon)
    assert seen["elastic_memory_decisions_total", "ci", "healthy", "observe"] == 1
    assert (seen["host_usage_fresh", "one"], seen.get(("host_cpu_usage_percent", "one"))) == (
        0,
        None,
    )


async def test_metrics_need_no_token_only_once_they_are_public(daemon):
    assert (await daemon.http.get("/metrics")).status_code == 401
    await daemon.call("PATCH", "/settings", {"metrics.public": True})
    assert (await daemon.http.get("/metrics")).status_code == 200


async def test_the_stream_tells_of_a_change_and_ends_with_its_token(daemon):
    token = (await daemon.call("POST", "/tokens", {"name": "wall"}))["token"]
    headers = {"authorization": f"Bearer {token}"}
    async with daemon.api.stream("GET", "/events", headers=headers) as reply:
        lines = (it async for it in reply.aiter_lines() if it.startswith("data:"))
        assert await anext(lines) == 'data: {"topics": ["config", "hosts", "work"]}'
        await daemon.pool("second")
        while "config" not in await anext(lines):
            pass
        await daemon.call("DELETE", "/tokens/wall")
        assert not [it async for it in lines if "config" in it]


async def test_an_export_holds_no_formula_and_no_control_character(daemon):
    names = ["=1+1", " +1", "-1", "@SUM(A1)", "\t=1", 'a","=b', "x\r\n=1\x1b[2J"]
    for name in names:
        await daemon.job_is(daemon.github.queue(["ci"], name=name), "queued")
    reply = await daemon.api.get("/jobs.csv?status=queued")
    cells = {it["name"] for it in csv.DictReader(io.StringIO(reply.text))}
    assert cells == {"'=1+1", "' +1", "'-1", "'@SUM(A1)", "' =1", 'a","=b', "x  =1 [2J"}
    await daemon.pool("=cmd")
    rows = csv.DictReader(io.StringIO((await daemon.api.get("/audit.csv?kind=pool.create")).text))
    assert [it["subject"] for it in rows] == ["'=cmd", "ci"]
    assert (await daemon.api.get("/jobs.csv?pool=none")).status_code == 404


async def test_the_bundle_has_the_hosts_and_no_secret(daemon):
    await daemon.call(
        "PATCH", "/settings", {"agent.registry_mirror": "https://u:hunter2@m.example"}
    )
    await daemon.join()
    await daemon.job_is(daemon.github.queue(["ci"]), "in_progress")
    reply, keys = await daemon.api.get("/bundle"), daemon.github.keys
    assert [it["name"] for it in reply.json()["hosts"]] == ["one"]
    secrets = [keys.token, keys.webhook_secret, "a pool's secret", "hunter2"]
    secrets += [daemon.controller.token, *daemon.fleet.snapshot.hosts_by_token]
    secrets += [it.jit_config for it in daemon.github.runners.values()]
    assert not [it for it in secrets if it in reply.text]
