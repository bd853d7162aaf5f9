import shlex

from actors.model.ports.machine import EngineError
from tests.daemon import until
from zoomies.cli import client
from zoomies.cli.main import COMMANDS


async def test_every_command_has_help(daemon):
    listed = await daemon.says("--help")
    for name in COMMANDS:
        assert name.split()[0] in listed
    for name in COMMANDS:
        assert f"zoomies {name}" in await daemon.says(*name.split(), "--help")


async def test_an_installation_takes_its_secrets_from_files(daemon, tmp_path):
    keys, secret, key = daemon.github.keys, tmp_path / "secret", tmp_path / "key"
    secret.write_text("s3cret\n")
    key.write_text(keys.private_key)
    add = "installations", "add", "--target", "acme/app", "--api-url", daemon.github.url
    add += "--webhook-secret-file", secret

    mistaken = await daemon.cli(*add, "--token-file", "ghp_typed_in_place")
    assert mistaken.status == 2
    assert "--token-file" in mistaken.err and "ghp_" not in mistaken.err
    said = await daemon.says(*add, "--app-id", keys.app_id, "--private-key-file", key)
    assert f"{daemon.url}/webhooks/github" in said
    assert (
        daemon.fleet.snapshot.installation("acme/app").webhook_secret.get_secret_value() == "s3cret"
    )

    await daemon.says("installations", "edit", "acme/app", "--token-file", secret)
    assert (await daemon.json("installations", "get", "acme/app"))["credential"] == "token"
    await daemon.says("installations", "delete", "acme/app")
    assert "acme/app" not in await daemon.says("installations", "list")


async def test_pool_flags_fill_the_model_and_an_edit_keeps_the_rest(daemon):
    flags = "--name ci --labels a,b --max 7 --min 1 --host-selector gpu=true --size-from-host "
    flags += "--docker-mode dind --daemon-share 70 --daemon-memory-share 40 --tmpfs-work "
    flags += "--no-default-labels --provision-timeout 45m --drain-timeout 0"
    await daemon.says("pools", "create", *flags.split())
    pool = await daemon.json("pools", "edit", "ci", "--provision-timeout", "", "--no-tmpfs-work")
    assert (pool["labels"], pool["min_runners"], pool["max_runners"]) == (["a", "b"], 1, 7)
    assert pool["host_selector"] == {"gpu": "true"}
    assert pool["size_from_profile"] and pool["no_default_labels"]
    assert [pool["resources"][f"daemon_{it}share_percent"] for it in ("", "memory_")] == [70, 40]
    assert (pool["provision_timeout"], pool["drain_timeout"]) == (None, "0s")
    assert not pool["tmpfs"]["work"]["enabled"]


async def test_the_mixed_fleet_has_the_rooms_that_its_profiles_give(daemon):
    await daemon.join("big", 8, cpus=12, memory_mb=32768)
    await daemon.says("hosts", "edit", "big", "--standard-cpus", 3, "--standard-memory-mb", 8192)
    said = await daemon.says("hosts", "edit", "big", "--min-cpus", 2)
    assert "3 slot(s), limited by cpu" in said and "standard 3 CPU, 8 GB" in said
    for name in ("small1", "small2"):
        await daemon.join(name, 8, cpus=4)
        await daemon.says("hosts", "edit", name, "--standard-cpus=1.5", "--standard-memory-mb=4096")
    create = "pools", "create", "--name"
    await daemon.says(*create, "ci", "--size-from-host")
    await daemon.says(*create, "build", "--size-from-host", "--min-cpus", 3)
    await daemon.says(*create, "lint", "--cpus", 1, "--memory-mb", 2048)
    rooms = {it["name"]: it["room"] for it in await daemon.json("pools", "list")}
    assert rooms == {"ci": 7, "build": 3, "lint": 4}
    shown = await daemon.says("pools", "get", "ci")
    assert "small1, small2" in shown and "the host's standard" in shown
    assert (await daemon.json("hosts", "edit", "big", "--clear-profile", "--confirm"))["slots"] == 8


async def test_an_edit_that_strands_a_pool_needs_confirm_and_a_dry_run_saves_nothing(daemon):
    await daemon.join()
    await daemon.pool()
    for edit in (["pools", "edit", "ci", "--cpus", 64], ["hosts", "edit", "one", "--min-cpus", 1]):
        before = daemon.fleet.snapshot
        assert "ould" in await daemon.says(*edit, "--dry-run", "--confirm")
        assert daemon.fleet.snapshot.since(before).put == ()
    refused = await daemon.cli("pools", "edit", "ci", "--cpus", 64, "--json")
    assert (refused.status, refused.out) == (1, "")
    assert "confirm" in refused.err
    assert (await daemon.json("pools", "edit", "ci", "--cpus", 64, "--confirm"))["room"] == 0


async def test_bad_usage_exits_2_and_failure_1_each_with_its_fix(daemon):
    await daemon.pool("build")
    for words, status, hint in (
        ("pools create --name a --memory-mb 8", 2, "8192"),
        ("pools create --name a --backend dokcer", 2, "docker"),
        ("pools create --name a --idle-timeout 5", 2, "5m"),
        ("pools create --name a --host-selector gpu", 2, "a=1"),
        ("pools edit build", 2, "--help"),
        ("config set scheduler.host_ordr best_fit", 2, "host_order"),
        ("runners list --state bussy", 2, "busy"),
        ("pool list", 2, "pools"),
        ("pools get biuld", 1, "'build'"),
        ("jobs get 7", 1, "zoomies jobs list"),
    ):
        ran = await daemon.cli(*words.split())
        assert (ran.status, ran.out) == (status, ""), words
        assert hint in ran.err, words


async def test_any_name_works_where_an_id_does(daemon):
    for name in ("a/b", "..", "50%2F?#", "defaults", "größe 🐕"):
        id = (await daemon.pool(name))["id"]
        assert (await daemon.json("pools", "get", name))["id"] == id
        assert not (await daemon.json("pools", "disable", name))["enabled"]
        assert (await daemon.json("pools", "enable", id))["enabled"]
        assert (await daemon.json("pools", "delete", name))["deleted"]


async def test_the_stored_token_goes_only_to_its_own_controller(daemon, tmp_path):
    assert (await daemon.cli("status", ZOOMIES_URL=daemon.url)).status == 0
    elsewhere = await daemon.cli("status", ZOOMIES_URL=daemon.github.url)
    assert elsewhere.status == 1 and "there is no token" in elsewhere.err
    wrong = await daemon.cli("status", ZOOMIES_TOKEN="zoo_wrong")
    assert wrong.status == 1 and "ZOOMIES_TOKEN" in wrong.err
    nowhere = {"ZOOMIES_STATE_DIR": str(tmp_path / "none")}
    assert "zoomies controller" in (await daemon.cli("status", **nowhere)).err
    named = {"ZOOMIES_URL": daemon.url, "ZOOMIES_TOKEN": daemon.controller.token}
    assert (await daemon.cli("status", **nowhere, **named)).status == 0


async def test_a_json_listing_is_complete_however_many_pages_it_takes(daemon, monkeypatch):
    monkeypatch.setattr(client, "PAGE", 2)
    jobs = [daemon.github.queue(["self-hosted", "ci"]) for _ in range(5)]
    for job in jobs:
        await daemon.job_is(job, "queued")
    assert sorted(it["id"] for it in await daemon.json("jobs", "list")) == [it.id for it in jobs]
    assert len(await daemon.json("jobs", "list", "--limit", 3)) == 3


async def test_a_strangers_text_stays_text_in_a_terminal(daemon):
    await daemon.pool()
    await daemon.join()
    job = daemon.github.queue(["ci"], name="[red]x[/red] \x1b]0;title\x07 \u202e\nforged row")
    runner = (await daemon.job_is(job, "in_progress"))["runner"]
    for words in (("jobs", "list"), ("jobs", "get", job.id), ("runners", "logs", runner)):
        said = await daemon.says(*words)
        assert "[red]x[/red] \\x1b]0;title\\x07 \\u202e" in said
    assert len((await daemon.says("jobs", "list")).splitlines()) == 2


async def test_a_host_with_no_backend_is_listed_with_its_agents_explanation(daemon):
    await daemon.join(backends=(), unavailable={"docker": "the socket is not readable"})
    said = await daemon.says("hosts", "list")
    assert "no backend" in said and "docker: the socket is not readable" in said
    assert [(it["name"], it["healthy"]) for it in await daemon.json("hosts", "list")] == [
        ("one", True)
    ]


async def test_a_join_token_comes_with_the_command_that_redeems_it(daemon):
    create = "hosts", "join-token", "create", "--ttl", "5m", "--capacity", 8, "--labels", "a=1,b=2"
    made = await daemon.json(*create)
    assert shlex.split(made["commands"]["installed"])[3:] == [daemon.url, "--token", made["token"]]
    assert (made["ttl"], made["capacity"], made["labels"]) == ("5m", 8, {"a": "1", "b": "2"})
    listed = await daemon.says("hosts", "join-token", "list")
    assert made["id"] in listed and made["token"] not in listed
    await daemon.says("hosts", "join-token", "delete", made["id"])
    assert await daemon.json("hosts", "join-token", "list") == []


async def test_a_cordon_keeps_warm_runners_and_a_drain_frees_the_host_for_deletion(daemon):
    await daemon.join()
    await daemon.pool(min_runners=1)
    await daemon.runners_are("idle")
    assert (await daemon.json("hosts", "cordon", "one"))["cordoned"]
    assert "1 idle" in await daemon.says("status")
    assert (await daemon.cli("hosts", "delete", "one")).status == 1
    assert not (await daemon.json("hosts", "uncordon", "one"))["cordoned"]
    await daemon.says("hosts", "drain", "one")
    await until(lambda: not any(it.runners for it in daemon.fleet.board.committed.values()))
    await daemon.says("hosts", "delete", "one")
    assert "host.drain" in await daemon.says("audit", "--subject", "one")
    assert "pool.no_eligible_host" in await daemon.says("problems")


async def test_a_busy_runner_is_drained_only_with_confirm_and_stopped_only_by_force(daemon):
    await daemon.join()
    await daemon.pool()
    job = daemon.github.queue(["ci"])
    name = (await daemon.runners_are("busy"))[0]["name"]
    assert name in await daemon.says("runners", "list", "--host", "one")
    for verb in ("drain", "delete"):
        assert (await daemon.cli("runners", verb, name)).status == 1
    assert (await daemon.json("runners", "drain", name, "--confirm"))["state"] == "draining"
    assert "draining 1 runner" in await daemon.says("pools", "delete", "ci")
    assert job.status == "in_progress"
    await daemon.says("runners", "delete", name, "--force")
    assert (await daemon.job_is(job, "completed"))["conclusion"] == "failure"
    assert "acme/app" in await daemon.says("jobs", "stats", "--group-by", "repository")


async def test_prewarm_reports_each_host_and_fails_if_one_did(daemon):
    await daemon.join("good")
    await daemon.pool(image="runner:1")
    assert "good: ready" in await daemon.says("pools", "prewarm", "ci")

    async def refuse(order, on_progress):
        raise EngineError("manifest unknown")

    (await daemon.join("bad")).prewarm = refuse
    ran = await daemon.cli("pools", "prewarm", "ci")
    assert ran.status == 1
    assert "bad: failed (manifest unknown)" in ran.out and "on 1 of 2" in ran.out


async def test_a_setting_shows_its_source_and_the_environment_wins(daemon):
    async def shown(key):
        setting = await daemon.json("config", "get", key)
        return setting["value"], setting["source"]

    await daemon.says("config", "set", "github.poll_interval", "90s")
    assert await shown("github.poll_interval") == ("1m30s", "database")
    await daemon.says("config", "unset", "github.poll_interval")
    assert await shown("github.poll_interval") == ("30s", "default")
    await daemon.says("config", "set", "agent.labels", "a=1,b=2")
    assert "a=1,b=2" in await daemon.says("config", "list")
    assert (
        "ZOOMIES_AGENT_EMBEDDED"
        in (await daemon.cli("config", "set", "agent.embedded", "true")).err
    )
    assert await daemon.says("config", "get", "agent.embedded") == "false\n"


async def test_size_pins_and_automatic_pools_are_listed(daemon):
    pin = await daemon.json("size-pins", "set", "acme/app", "large", "--job", "link")
    assert "large" in await daemon.says("size-pins", "list")
    await daemon.says("size-pins", "delete", pin["id"])
    assert await daemon.json("size-pins", "list") == []
    await daemon.join()
    await daemon.says("config", "set", "scheduler.auto_pools", "shadow")
    assert "zoomies-small" in await daemon.says("auto-pools")


async def test_adding_a_variable_keeps_the_values_that_nobody_can_read_back(daemon):
    def stored():
        snapshot = daemon.fleet.snapshot
        assert snapshot.pool("ci").env == snapshot.settings.runners.env
        return snapshot.pool("ci").env

    await daemon.pool()
    for typed, expected in [
        ("SECRET=hunter2,OLD=1", {"SECRET": "hunter2", "OLD": "1"}),
        ("NEW=2,OLD=", {"SECRET": "hunter2", "NEW": "2"}),
    ]:
        await daemon.says("pools", "edit", "ci", "--env", typed)
        await daemon.says("config", "set", "runners.env", typed)
        assert stored() == expected
    read_back = (await daemon.call("GET", "/pools/ci"))["env"]
    await daemon.call("PATCH", "/pools/ci", {"env": read_back})
    assert stored() == expected
    await daemon.says("pools", "edit", "ci", "--env", "")
    await daemon.says("config", "set", "runners.env", "")
    assert stored() == {}


async def test_a_credential_that_github_refuses_is_added_with_a_warning(daemon, tmp_path):
    (token := tmp_path / "token").write_text("wrong")
    add = "installations", "add", "--target", "acme/app", "--api-url", daemon.github.url
    added = await daemon.cli(*add, "--token-file", token)
    assert (added.status, "401" in added.err) == (0, True)
