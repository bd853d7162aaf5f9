import json

from tests.daemon import until

CREATE = ("routes", "create", "--name", "linux", "--members", "small,large", "--mirror", "LINUX")


async def mirror_is(daemon, label):
    await until(lambda: daemon.github.variable("LINUX") == label)


async def test_webhooks_move_the_variable_with_no_pool_and_no_host(daemon):
    await daemon.says(*CREATE, "--waited-after", "200ms", "--member-cpus", "small=4,large=16")
    await mirror_is(daemon, "small")
    for _ in range(24):
        daemon.github.queue(["small"], run_id=1)

    async def all_have_waited():
        route = await daemon.call("GET", "/routes/linux")
        return route["load"][0]["waited"] == 24 and route["load_known"] and route

    assert (await until(all_have_waited))["current"] == "small"
    daemon.github.queue(["small"], run_id=1)
    await mirror_is(daemon, "large")
    await until(lambda: json.loads(daemon.github.variable("RUNNER_POOLS"))["linux"] == "large")

    (route,) = await daemon.json("routes", "list")
    assert (route["state"], route["spill"]["extra_cpu_minutes"]) == ("spilled", 0)
    assert [(it["label"], it["waited"]) for it in route["load"]] == [("small", 25), ("large", 0)]
    assert "small 25/0/25" in await daemon.says("routes", "list")
    shown = await daemon.says("routes", "get", "linux")
    assert "It returns to small in " in shown and "WAIT BEFORE" in shown
    (event,) = await daemon.items("/audit", kind="route.spill")
    assert event["details"].items() >= {"route": "linux", "from": "small", "to": "large"}.items()


async def test_an_operator_pins_edits_and_deletes_a_route(daemon):
    assert "runs-on: ${{ fromJSON(vars.RUNNER_POOLS).linux }}" in await daemon.says(*CREATE)
    ran = await daemon.cli("routes", "pin", "linux", "larg")
    assert ran.status == 2 and "did you mean 'large'" in ran.err
    assert (await daemon.json("routes", "pin", "linux", "large"))["state"] == "pinned"
    await mirror_is(daemon, "large")
    await daemon.says("routes", "unpin", "linux")
    await mirror_is(daemon, "small")
    edited = await daemon.json("routes", "edit", "linux", "--no-queue-aware", "--dead-after", "5m")
    assert (edited["queue_aware"], edited["dead_after"]) == (False, "5m")
    await daemon.says("routes", "delete", "linux")
    assert await daemon.json("routes", "list") == []


async def test_check_compares_the_variables_and_writes_only_when_asked(daemon):
    await daemon.says(*CREATE)
    await mirror_is(daemon, "small")
    await until(lambda: daemon.github.variable("RUNNER_POOLS"))
    assert "RUNNER_POOLS holds what it should" in await daemon.says("routes", "check")
    daemon.github.scope.variables["RUNNER_POOLS"]["value"] = "\x1b[2J"
    ran = await daemon.cli("routes", "check", "linux")
    assert ran.status == 1 and "found:    \\x1b[2J" in ran.out and "--repair" in ran.err
    assert daemon.github.variable("RUNNER_POOLS") == "\x1b[2J"
    assert (await daemon.json("routes", "check", "--repair"))["ok"]
    assert daemon.github.variable("RUNNER_POOLS") == '{"linux":"small"}'
    daemon.github.down = True
    ran = await daemon.cli("routes", "check")
    assert ran.status == 1 and "503" in ran.out
