"""A host's `update`, as each role reads it, and one agent's reach."""

from functools import partial

from actors.config import hosts, updates
from actors.model.frames import NO_STAMP, Report
from actors.model.update import Updater
from transport.link.codec import LARGEST_REPORT, encode_report


async def enrol(daemon, name, version="0.0.1"):
    token = (await daemon.call("POST", "/join-tokens"))["token"]
    asked = {"token": token, "name": name, "machine": {"version": version}}
    return (await daemon.http.post("/api/v1/agent/join", json=asked)).json()


async def test_the_button_follows_the_mode_and_only_the_platform_role_reads_the_helper(daemon):
    id = (await enrol(daemon, "box"))["host_id"]

    async def says(**fields):
        await daemon.fleet.edit(partial(updates.heard, host_id=id, updater=Updater(**fields)))

    async def shown(**headers):
        return (await daemon.api.get("/hosts/box", headers=headers)).json()["update"]

    await says(means="helper")
    assert [(await shown())[it] for it in ("button", "command")] == [
        "disabled",
        "sudo zoomies upgrade",
    ]
    refused = await daemon.api.post("/hosts/box/update")
    assert (refused.status_code, refused.json()["error"]["code"]) == (409, "update.mode_off")

    await daemon.call("PATCH", "/settings", {"updates.mode": "manual"})
    operator = await daemon.call("POST", "/tokens", {"name": "op", "role": "operator"})
    lower = {"authorization": f"Bearer {operator['token']}"}
    assert (await daemon.api.post("/hosts/box/update", headers=lower)).status_code == 403
    assert "Updating to" in await daemon.says("hosts", "update", "box")
    attempt = daemon.fleet.snapshot.hosts[id].update_attempt
    await says(means="helper", failed=attempt.id, error="/opt is full")
    assert "/opt is full" in (await shown())["sentence"] and (await shown())["button"] == "enabled"
    for path in ("/hosts", "/updates", "/problems", "/audit"):
        assert "/opt is full" not in (await daemon.api.get(path, headers=lower)).text
    assert (await shown(**lower))["state"] == "failed"

    machine = daemon.fleet.snapshot.hosts[id].machine.model_copy(update={"version": "99"})
    await daemon.fleet.edit(partial(hosts.measured, host_id=id, machine=machine))
    assert [(await shown())[it] for it in ("state", "button", "command")] == [
        "guidance",
        "none",
        None,
    ]


async def test_an_agent_reaches_only_its_own_host_and_a_bad_frame_hurts_only_it(daemon):
    await daemon.join("good")
    bad = await enrol(daemon, "bad")
    headers = {"authorization": f"Bearer {bad['agent_token']}"}
    send = partial(daemon.http.post, "/api/v1/agent/report", headers=headers)
    for path in ("/hosts", "/hosts/good", "/hosts/bad", "/updates"):
        assert (await daemon.api.get(path, headers=headers)).status_code == 401
    assert (await send(content=b"\xc1")).status_code == 422
    assert (await send(content=bytes(LARGEST_REPORT + 1))).status_code == 413
    health = {it["name"]: it["health"] for it in await daemon.items("/hosts")}
    assert health == {"good": "healthy", "bad": "unknown"}
    assert (await send(content=encode_report(Report("s", 1, NO_STAMP)))).status_code == 200
    assert all(it["healthy"] for it in await daemon.items("/hosts"))
