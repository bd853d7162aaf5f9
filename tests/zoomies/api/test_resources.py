from datetime import UTC, datetime

from tests.daemon import until


async def refusal(daemon, method, path, body=None):
    reply = await daemon.api.request(method, path, json=body)
    error = reply.json()["error"]
    return reply.status_code, error["code"], error["field"]


async def test_a_job_records_its_runner_and_the_size_that_it_was_given(daemon):
    await daemon.pool()
    await daemon.join()
    job = daemon.github.queue(["ci"])
    await daemon.job_is(job, "in_progress")
    (runner,) = await daemon.runners_are("busy")
    assert (runner["pool"], runner["host"], runner["allocation_source"]) == ("ci", "one", "host")
    assert (runner["allocated_cpus"], runner["allocated_memory_mb"]) == (1.87, 3891)
    assert "Running job" in (await daemon.call("GET", f"/runners/{runner['name']}/logs"))["log"]

    daemon.github.finish(job)
    done = await daemon.job_is(job, "completed")
    await daemon.runners_are()
    assert (done["granted_cpus"], done["runner"]) == (1.87, runner["name"])
    assert datetime.fromisoformat(done["completed_at"]).tzinfo == UTC
    assert [it["id"] for it in await daemon.items("/runners", state="all")] == [runner["id"]]
    (stats,) = await daemon.items("/jobs/stats", since="1h")
    assert (stats["key"], stats["count"], stats["failures"]) == ("ci", 1, 0)


async def test_a_queued_job_says_why_it_waits(daemon):
    await daemon.pool()
    stray = await daemon.job_is(daemon.github.queue(["self-hosted", "gpu"]), "queued")
    assert "no enabled pool" in stray["why_waiting"]
    job = daemon.github.queue(["ci"])
    await until(lambda: daemon.fleet.board.refusals)
    assert "no host has joined" in (await daemon.job_is(job, "queued"))["why_waiting"]
    status = await daemon.call("GET", "/status")
    assert (status["jobs_queued"], status["jobs_unmatched"]) == (1, 1)


async def test_each_kind_of_refusal_has_its_status_and_field(daemon):
    await daemon.pool()
    gigabytes = {"resources": {"memory_mb": 8}}
    assert await refusal(daemon, "PATCH", "/pools/ci", gigabytes) == (
        422, "invalid", "resources.memory_mb"
    )  # fmt: skip
    assert await refusal(daemon, "POST", "/pools", {"name": "CI"}) == (
        409,
        "pool.name_taken",
        "name",
    )
    assert await refusal(daemon, "GET", "/pools/cj") == (404, "not_found", None)
    key = {"app_id": 1, "private_key": "not a key"}
    assert await refusal(daemon, "PATCH", "/installations/acme", key) == (
        422,
        "invalid",
        "private_key",
    )


async def test_a_dry_run_says_whose_figure_each_size_is_and_changes_nothing(daemon):
    await daemon.join("big", 8, cpus=12, memory_mb=32768)
    await daemon.join("mac", os="darwin")
    await daemon.call("PATCH", "/hosts/big", {"runner_profile": {"standard": {"cpus": 3}}})

    async def on_big(**fields):
        pool = await daemon.call("POST", "/pools/validate", {"name": "linux"} | fields)
        big, mac = pool["hosts"]
        assert (mac["room"], mac["cpus"]) == (0, None) and mac["excluded"]
        return pool["room"], big["cpus"], big["cpus_from"], big["memory_mb"], big["memory_from"]

    assert await on_big() == (3, 3.8, "share", 10376, "share")
    assert await on_big(size_from_profile=True) == (3, 3, "host_standard", 4096, "fleet_default")
    sizes = {"cpus": 5, "min_memory_mb": 12000}
    assert await on_big(resources=sizes) == (2, 5, "pool", 12000, "minimum")
    assert await daemon.items("/pools") == []


async def test_a_dry_run_prices_the_sidecar_presets_and_fits_the_folders(daemon):
    await daemon.join(capacity=3)
    fields = {"name": "ci", "docker_mode": "dind", "tmpfs": {"work": {"enabled": True}}}
    pool = await daemon.call("POST", "/pools/validate", fields)
    rooms = {it["name"]: it["room"] for it in pool["splits"]}
    assert rooms == {"even": 3, "image_builds": 0, "work_in_runner": 0}
    assert pool["hosts"][0]["folders"] == {"work": 1297, "tmp": 0, "daemon": 0}
    assert "pool.dangerous" in [it["code"] for it in pool["warnings"]]


async def test_deleting_a_pool_with_a_job_answers_409_and_goes_ahead(daemon):
    await daemon.pool()
    await daemon.join()
    job = daemon.github.queue(["ci"])
    await daemon.runners_are("busy")
    assert await refusal(daemon, "DELETE", "/pools/ci") == (409, "pool.draining", None)
    assert (await daemon.call("GET", "/pools/ci"))["deleting"]
    daemon.github.finish(job)
    await until(lambda: not daemon.fleet.snapshot.visible_pools)
    assert job.conclusion == "success"


async def test_an_automatic_pool_is_proposed_then_kept_and_pauses_when_disabled(daemon):
    await daemon.join()
    await daemon.call("PATCH", "/settings", {"scheduler.auto_pools": "shadow"})
    (proposed,) = await daemon.items("/auto-pools")
    assert (proposed["name"], proposed["pool_id"]) == ("zoomies-small", None)
    await daemon.call("PATCH", "/settings", {"scheduler.auto_pools": "on"})
    paused = await daemon.call("POST", "/pools/zoomies-small/disable")
    assert (paused["auto"]["paused"], paused["enabled"]) == (True, False)


async def test_a_host_gives_its_recommendation_and_its_score_beside_the_pin(daemon):
    await daemon.join(disk_total_mb=0)
    advice = await daemon.call("GET", "/hosts/one/recommendation")
    assert (advice["capacity"], advice["reserve_cpus"], advice["runner_cpus"]) == (3, 1, 2)
    await daemon.call("PATCH", "/hosts/one", {"priority": {"override": 90}})
    checked = await daemon.call("POST", "/hosts/one/priority-check")
    assert (checked["score"], checked["measured_score"]) == (90, 10)


async def test_changes_are_audited_under_the_tokens_name_and_listed_in_pages(daemon):
    for name in "abc":
        await daemon.pool(name)
    page = await daemon.call("GET", "/audit", kind="pool.create", limit=2, offset=1)
    assert [(it["subject"], it["by"]) for it in page["items"]] == [("b", "admin"), ("a", "admin")]
    assert (page["total"], page["limit"], page["offset"]) == (3, 2, 1)


async def test_names_that_end_in_a_number_are_listed_in_its_order(daemon):
    for name in ("linux-16", "Windows", "linux-4", "arm"):
        await daemon.pool(name)
    listed = [it["name"] for it in await daemon.items("/pools")]
    assert listed == ["arm", "linux-4", "linux-16", "Windows"]
