"""What hosts' cards, problems and the smaller forms offer, and what pressing it does."""

import re
from dataclasses import replace

import trio

from actors.config import hosts
from actors.model.checkup import Check
from actors.model.frames import JoinRequest
from actors.model.host import Machine
from actors.model.update import Updater
from actors.model.views import Condition
from actors.runtime import now
from tests.daemon import until
from tests.zoomies.web.visitor import PASSWORD, stranger, visitor_as
from transport.link.client import LinkClient, join


async def test_hosts_are_paged_and_found_by_label_and_state(daemon, owner):
    fields = [{"name": f"box-{n}", "labels": {"rack": "a"}} for n in range(30)] + [{"name": "odd"}]
    await daemon.fleet.edit(lambda it: it.put(*(hosts.new_host(it, f, Machine()) for f in fields)))
    counts = {"": 24, "page=2": 7, "q=RACK%3Da&page=2": 6, "q=odd": 1, "state=healthy": 0}
    for query, cards in counts.items():
        assert (await owner.open(f"/hosts?{query}")).html.count("<article") == cards, query


async def test_a_card_says_when_its_disk_is_low_and_why_a_free_slot_goes_unused(daemon, owner):
    await daemon.join(disk_total_mb=50 * 1024, disk_free_mb=9 * 1024)
    await daemon.pool(resources={"cpus": 5})
    assert "A slot is free" not in (await owner.open("/hosts")).words
    await daemon.job_is(daemon.github.queue(["ci"]), "in_progress")
    words = (await owner.open("/hosts")).words
    assert "18% free, which is low" in words
    assert "A slot is free, but too much CPU or memory is committed" in words


async def test_a_finding_brings_the_next_step_which_follows_the_cordon(daemon, owner):
    token, statuses = (await daemon.call("POST", "/join-tokens"))["token"], daemon.fleet.board.hosts
    # With no agent to report, its actor leaves the status that is put here alone.
    id = (await join(daemon.url, JoinRequest(token=token, name="one", machine=Machine()))).host_id
    await until(lambda: id in statuses)
    statuses[id] = statuses[id]._replace(health="healthy", seen_at=now())
    assert "Next step" not in (await owner.open("/hosts/one")).words
    found = Condition((Check("disk.space", "warning", "4 GB is free", "free some"),), now())
    await trio.sleep(0.02)  # Pages share a reading of the problems for a moment.
    statuses[id] = statuses[id]._replace(condition=found, rung=1, throttle_reason="it is busy")
    page = await owner.open("/hosts/one")
    assert 'id="check-disk.space"' in page.html
    assert "Cordon this host" in page.words and "It is busy. Lift the throttle" in page.words
    await owner.send("/hosts/one/cordon")
    assert "It is idle and cordoned" in (await owner.open("/hosts/one")).words


async def test_an_admin_gets_the_update_row_and_an_operator_the_command(daemon, owner, monkeypatch):
    send, helper = LinkClient.send, Updater(means="helper")
    monkeypatch.setattr(
        LinkClient, "send", lambda link, it: send(link, replace(it, updater=helper))
    )
    await daemon.join(version="0.0.1")
    id = (await until(lambda: (it := daemon.fleet.snapshot.host("one")).updater and it)).id
    assert "Updating is off" in (await owner.open("/hosts")).words
    await owner.send("/settings?section=updates", {"updates.mode": "manual"})
    async with visitor_as(daemon, "operator") as operator:
        page = await operator.open("/hosts")
        assert "Update this agent sudo zoomies upgrade" in page.words
        assert f"/hosts/{id}/update" not in page.html
    assert f"/hosts/{id}/update" in (await owner.open("/hosts")).html
    release = daemon.fleet.snapshot.release
    assert f"Update one to {release}?" in (await owner.open("/hosts/one/update")).words
    await owner.send("/hosts/one/update")
    assert f"Updating to {release}" in (await owner.open("/hosts/one")).words


async def test_deleting_a_host_with_runners_is_asked_twice(daemon, owner):
    await daemon.join()
    await daemon.pool(min_runners=1)
    await daemon.runners_are("idle")
    asked = await owner.send("/hosts/one/delete")
    assert (asked.status, "Delete it with its runners" in asked.words) == (409, True)
    assert (await owner.send("/hosts/one/delete", _do="confirm")).to == "/hosts"
    assert not daemon.fleet.snapshot.hosts


async def test_an_automatic_pool_offers_only_what_can_be_set(daemon, owner):
    await daemon.join()
    await daemon.call("PATCH", "/settings", {"scheduler.auto_pools": "on"})
    pool = (await until(lambda: list(daemon.fleet.snapshot.pools.values())))[0]
    assert "Automatic pools" in (await owner.open("/pools")).words
    page = await owner.open(f"/pools/{pool.id}/edit")
    assert re.search(r'name="max_runners"[^>]* disabled', page.html)
    assert (
        await owner.send(f"/pools/{pool.id}/edit", page.kept | {"auto.warm": "1"})
    ).status == 204
    assert daemon.fleet.snapshot.pools[pool.id].auto.warm == 1


async def test_a_route_is_made_and_pinned(daemon, owner):
    assert (await owner.send("/routes/new", name="linux", members="a, a")).wrong == ["members"]
    await owner.send("/routes/new", name="linux", members="a, b", member_cpus="a=4")
    await owner.send("/routes/linux/pin", member="b")
    await until(
        lambda: [it for it in daemon.fleet.board.routes.values() if it.state.current == "b"]
    )
    assert "b Takes new jobs" in (await owner.open("/routes")).words


async def test_creating_an_app_leads_to_its_manifest_and_a_secret_left_blank_is_kept(daemon, owner):
    begun = await owner.send("/installations/connect", target="other", api_url=daemon.github.url)
    assert "Create the App on GitHub" in (await owner.open(begun.to)).words
    await owner.send("/installations/acme/edit", token="", allow_public="true")
    saved = daemon.fleet.snapshot.installation("acme")
    assert (saved.allow_public, saved.token.get_secret_value()) == (True, daemon.github.keys.token)


async def test_an_account_and_a_token_made_on_the_page_work(daemon, owner):
    await owner.send("/settings/users/new", name="bo", password=PASSWORD, role="operator")
    async with stranger(daemon.url) as bo:
        await bo.enter("/sign-in", name="bo", password=PASSWORD)
        await bo.send("/settings/password", current_password=PASSWORD, password=f"{PASSWORD} ")
        await bo.enter("/sign-in", name="bo", password=f"{PASSWORD} ")
    token = re.search(r"zoo_\w+", (await owner.send("/settings/tokens/new", name="bot")).html)[0]
    reply = await daemon.api.get("/me", headers={"authorization": f"Bearer {token}"})
    assert reply.json() == {"name": "bot", "role": "viewer"}
    assert token not in (await owner.open("/settings/access")).html
