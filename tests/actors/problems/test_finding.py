import json
from dataclasses import asdict

import pytest

from actors.config.upkeep import Upkeep
from actors.model.frames import ImageState, Usage
from actors.model.views import (
    Board,
    Committed,
    Crashed,
    HostStatus,
    InstallationStatus,
    PoolStatus,
    Refusal,
    StartFailures,
)
from actors.problems import find_problems, pool_warnings
from actors.problems.codes import CODES
from tests.actors.config.drafts import NOW, fleet, host, pool, sized
from tests.actors.host.test_condition import AGENT_CODES
from tests.actors.problems.test_github import GITHUB_CODES
from tests.actors.problems.test_measured import MEASURED_CODES
from tests.actors.problems.test_routes import ROUTE_CODES

WORK = {"enabled": True}


def small_fleet(on_host=None, on_pool=None, **sections):
    """Has no problem as it stands: one host of four slots, and a pool that could fill them."""
    box = host(**{"capacity": 4} | (on_host or {}))
    draft = fleet([box], [pool(**{"max_runners": 1} | (on_pool or {}))], **sections)
    Upkeep().run(draft)
    return draft.snapshot


def found(snapshot, board=None, now=NOW):
    problems = find_problems(snapshot, board or Board(), now)
    json.dumps([asdict(it) for it in problems])
    return {it.code: it for it in problems}


def on_host(**fields):
    return {"on_host": fields}


def on_pool(**fields):
    return {"on_pool": fields}


PROCESSES = {"backends": ["process"]}
LIMITS_OFF = {"scheduler": {"default_runner_limits": False}}
OLD_AGENT = on_host(machine={"features": []})
CACHE = {"enabled": True, "scope": "pool", "source": "/cache", "size_limit": 600 << 30}
CONFIGURED = [
    ("host.overprovisioned", "warning", on_host(capacity=8), "capacity to 7"),
    ("host.overprovisioned", "warning", on_host(memory_mb=8192), "1.87 CPU and 1.9 GB"),
    ("host.resources_unknown", "warning", on_host(cpus=0), "its CPUs"),
    ("host.resources_unknown", "info", on_host(memory_mb=0) | LIMITS_OFF, "its memory"),
    ("host.limits_unverified", "info", on_host(machine={"enforces": None}), "no limit"),
    ("host.limits_unenforceable", "warning", on_host(machine={"enforces": ["cpus"]}), "memory"),
    ("host.low_disk", "warning", on_host(machine={"disk_free_mb": 2048}), "4 free slots"),
    ("scheduler.default_runner_limits_off", "warning", LIMITS_OFF, "to true"),
    ("scheduler.host_throttling_off", "warning", {"scheduler": {"host_throttling": False}}, "true"),
    ("pool.size_unlimited", "warning", LIMITS_OFF | on_pool(**sized(1)), "no memory_mb"),
    ("pool.no_eligible_host", "warning", on_pool(**sized(10)), "box is kept off because it can"),
    ("pool.max_above_room", "warning", on_pool(max_runners=5), "its hosts hold 4"),
    ("pool.host_overcommitted", "warning", on_pool(**sized(3, 1024)), "capacity of box to 2"),
    ("pool.size_strands_hosts", "info", on_pool(**sized(1, 1024)), "could hold 7 and has 4"),
    (
        "pool.resources_unenforced",
        "warning",
        on_host(machine=PROCESSES) | on_pool(backend="process", **sized(1)),
        "process backend",
    ),
    ("pool.cache_above_disk", "warning", on_pool(cache=CACHE), "box has 500 GB free"),
    (
        "pool.cache_shared",
        "warning",
        on_pool(cache={"enabled": True, "repository": "acme/app"}),
        "all of acme",
    ),
    ("pool.provision_timeout_short", "warning", on_pool(provision_timeout="15m"), "above 15m"),
    (
        "pool.provision_timeout_short",
        "warning",
        on_pool(docker_mode="dind", docker_wait="5m"),
        "after 20m, and a sound start may take 20m",
    ),
    (
        "pool.provision_timeout_short",
        "warning",
        on_pool(docker_mode="dind", docker_wait="0s", provision_timeout="17m"),
        "above 17m",
    ),
    ("pool.dangerous", "warning", on_pool(docker_mode="dind"), "privileged"),
    ("pool.dangerous", "warning", on_pool(docker_mode="host-socket"), "root on the host"),
    ("pool.dangerous", "warning", on_pool(run_as_root=True), "as root"),
    (
        "pool.dangerous",
        "warning",
        on_host(machine=PROCESSES | {"jobs_share_account": True}) | on_pool(backend="process"),
        "own account on box",
    ),
    (
        "pool.auto_blocked",
        "warning",
        on_pool(labels=["zoomies-small"]) | {"scheduler": {"auto_pools": "on"}},
        "pool ci has its label",
    ),
    ("pool.tmpfs_memory_tight", "info", on_pool(tmpfs={"work": WORK}), "8192 MB"),
    (
        "pool.tmpfs_memory_tight",
        "warning",
        on_pool(tmpfs={"work": WORK | {"size_mb": 3000}}, **sized(1, 4096)),
        "7096 MB",
    ),
    (
        "pool.tmpfs_auto_on_disk",
        "info",
        on_pool(tmpfs={"work": WORK | {"auto": True}}),
        "on box has 3.8 GB",
    ),
    (
        "pool.tmpfs_host_off",
        "info",
        on_host(runner_profile={"tmpfs": {"disabled": True}}) | on_pool(tmpfs={"work": WORK}),
        "off on box",
    ),
    ("pool.tmpfs_unsupported", "warning", OLD_AGENT | on_pool(tmpfs={"tmp": WORK}), "on box"),
    (
        "pool.elastic_cpu_unsupported",
        "warning",
        OLD_AGENT | on_pool(cpu_burst={"mode": "automatic"}),
        "on box",
    ),
    (
        "pool.elastic_memory_unsupported",
        "warning",
        OLD_AGENT | on_pool(memory_burst={"mode": "automatic"}),
        "on box",
    ),
]


@pytest.mark.parametrize(("code", "severity", "change", "words"), CONFIGURED)
def test_a_setting_raises_its_problem_and_undoing_it_clears_it(code, severity, change, words):
    problem = found(small_fleet(**change))[code]
    assert problem.severity == severity
    assert words in problem.message
    assert found(small_fleet()) == {}


@pytest.mark.parametrize(
    "change",
    [
        on_host(capacity=7),
        on_host(machine={"disk_free_mb": 2049}),
        on_host(machine=PROCESSES | {"enforces": None}) | on_pool(backend="process"),
        on_pool(max_runners=4),
        on_pool(provision_timeout="0s"),
        on_pool(provision_timeout="15m1s"),
        on_pool(cache=CACHE | {"source": "/dev/shm/cache"}),
        on_pool(enabled=False, **sized(10)),
        on_host(capacity=1) | on_pool(tmpfs={"work": WORK | {"auto": True}}),
        OLD_AGENT,
    ],
)
def test_a_near_miss_raises_nothing(change):
    assert found(small_fleet(**change)) == {}


def test_the_default_timeout_is_long_enough_for_a_pair():
    assert list(found(small_fleet({"capacity": 3}, {"docker_mode": "dind"}))) == ["pool.dangerous"]


FULL = Refusal("docker", (("cordoned", 1), ("at_capacity", 2)))
FAILURES = StartFailures(3, "No such image", NOW - 30, NOW + 10)
SILENT = HostStatus(NOW - 120, "unhealthy")
PULL = ImageState("runner:1", 1, "failed", error="denied")
OBSERVED = [
    ("host.unhealthy", "warning", {"hosts": SILENT}, "for 2m"),
    ("host.unhealthy", "error", {"hosts": SILENT, "committed": Committed(2)}, "2 runners"),
    ("host.version_behind", "warning", {"hosts": HostStatus(NOW, "incompatible")}, "protocol"),
    ("host.low_disk", "warning", {"hosts": HostStatus(NOW, usage=Usage(disk_free_mb=9))}, "9 MB"),
    ("host.image_pull_failed", "warning", {"hosts": HostStatus(NOW, images=(PULL,))}, "denied"),
    ("pool.no_capacity", "warning", {"refusals": FULL}, "(1 cordoned, 2 at capacity)"),
    ("pool.no_capacity", "error", {"refusals": FULL, "pools": PoolStatus(queued=1)}, "is full"),
    ("pool.runners_failing", "warning", {"pools": PoolStatus(failures=FAILURES)}, "No such image"),
    ("pool.runners_failing", "error", {"pools": PoolStatus(queued=1, failures=FAILURES)}, "10s"),
    ("pool.history_unfit", "warning", {"pools": PoolStatus(needs=((9, 9), (100, 20480)))}, "20 GB"),
    (
        "pool.repository_scale_up_deferred",
        "warning",
        {"pools": PoolStatus(deferred={"acme/app": 3})},
        "3 jobs",
    ),
    ("jobs.runner_lost", "warning", {"lost_jobs": (NOW - 3599, 77)}, "job 77"),
    (
        "jobs.unmatched",
        "warning",
        {"installations": InstallationStatus(unmatched={("no_pool", ("gpu", "big")): 2})},
        "2 queued jobs of acme. They ask for [gpu, big]",
    ),
    ("installation.unhealthy", "error", {"installations": InstallationStatus("401")}, "401"),
    ("controller.actor_crashed", "error", {"crashes": Crashed(NOW - 599, "KeyError", 2)}, ": ci"),
]


def board_of(snapshot, **tables):
    owners = dict.fromkeys(("hosts", "committed"), snapshot.host("box"))
    owners["installations"] = snapshot.installation("acme")
    return Board(
        **{key: {owners.get(key, snapshot.pool("ci")).id: it} for key, it in tables.items()}
    )


@pytest.mark.parametrize(("code", "severity", "tables", "words"), OBSERVED)
def test_the_board_raises_a_problem_and_clears_it(code, severity, tables, words):
    snapshot = small_fleet()
    problems = found(snapshot, board_of(snapshot, **tables))
    assert {code: it.severity for code, it in problems.items()} == {code: severity}
    assert words in problems[code].message
    healthy = {"hosts": HostStatus(NOW, "healthy"), "pools": PoolStatus(needs=((750, 15565),))}
    assert found(snapshot, board_of(snapshot, installations=InstallationStatus(), **healthy)) == {}


def test_a_cordon_is_a_problem_only_with_runners_on_it_or_jobs_waiting_for_it():
    snapshot, code = small_fleet({"cordoned": True}), "host.cordoned_with_work"
    busy = found(snapshot, board_of(snapshot, committed=Committed(1)))
    wanted = found(snapshot, board_of(snapshot, refusals=FULL, pools=PoolStatus(queued=3)))
    assert busy[code].evidence == {"runners": 1, "jobs": 0}
    assert wanted[code].evidence == {"runners": 0, "jobs": 3}
    assert code not in found(snapshot)


def test_every_code_in_the_registry_is_raised_by_a_test():
    elsewhere = {
        "host.cordoned_with_work",
        *AGENT_CODES,
        *MEASURED_CODES,
        *ROUTE_CODES,
        *GITHUB_CODES,
    }
    assert {it[0] for it in CONFIGURED + OBSERVED} | elsewhere == set(CODES)


def test_a_crash_and_a_lost_job_clear_with_time():
    snapshot = small_fleet()
    board = board_of(snapshot, crashes=Crashed(NOW, "KeyError", 1), lost_jobs=(NOW, 77))
    assert [len(found(snapshot, board, NOW + it)) for it in (599, 600, 3599, 3600)] == [2, 1, 1, 0]


def test_low_disk_is_no_problem_while_it_blocks_no_slot():
    snapshot = small_fleet({"machine": {"disk_free_mb": 0}})
    assert "host.low_disk" not in found(snapshot, board_of(snapshot, committed=Committed(4)))


def test_the_worst_problem_comes_first():
    snapshot = small_fleet(on_pool={"run_as_root": True} | sized(1, 1024))
    problems = found(snapshot, board_of(snapshot, installations=InstallationStatus("401")))
    assert [it.severity for it in problems.values()] == ["error", "warning", "info"]


def test_a_large_fleet_is_named_in_a_few_words():
    snapshot = fleet([host(count=1000, capacity=4)], [pool(**sized(3, 1024))]).snapshot
    (problem,) = found(snapshot).values()
    assert "box-1, box-2, box-3 and 997 more" in problem.detail
    assert len(json.dumps(asdict(problem))) < 1000


def test_text_from_outside_stays_one_short_line():
    snapshot, text = small_fleet(), "{name}\x1b[2J\n" * 1000
    status = InstallationStatus(text, unmatched={("public", (text,)): 1})
    messages = [
        it.message for it in found(snapshot, board_of(snapshot, installations=status)).values()
    ]
    assert [it.isprintable() and "{name}" in it and len(it) < 1300 for it in messages] == [True] * 2


def test_a_pool_is_warned_about_before_it_is_saved():
    snapshot = small_fleet({"labels": {"gpu": "true"}})
    update = {"id": "", "max_runners": 9, "host_selector": {"gpu": "true"}}
    warnings = pool_warnings(snapshot, snapshot.pool("ci").model_copy(update=update))
    assert [(it.code, it.evidence["room"]) for it in warnings] == [("pool.max_above_room", 4)]
