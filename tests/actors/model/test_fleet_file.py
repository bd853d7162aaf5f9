import pytest

from actors.model.errors import Invalid
from actors.model.fleet_file import FAULT_FIELDS
from tests.actors.config.drafts import file_of, host, pool, sized, standard


def refusal(hosts=(), pools=(), **sections):
    with pytest.raises(Invalid) as caught:
        file_of(hosts, pools, **sections)
    return caught.value


@pytest.mark.parametrize(
    ("fields", "place", "words"),
    [
        ({"max_runer": 2}, "max_runer", "did you mean 'max_runners'"),
        ({"memory_mb": 2048}, "memory_mb", "did you mean 'resources.memory_mb'"),
        ({"resources": {"cpu": 1}}, "resources.cpu", "did you mean 'cpus'"),
        ({"backend": "dokcer"}, "backend", "did you mean 'docker'"),
        ({"max_runners": "four"}, "max_runners", "whole number"),
        ({"max_runners": True}, "max_runners", "not true or false"),
        ({"max_runners": 0}, "max_runners", "greater than or equal to 1"),
        ({"min_runners": 5}, "min_runners", "above max_runners"),
        ({"labels": "lint"}, "labels", "must be a list"),
        ({"labels": ["ok", ""]}, "labels[1]", "not blank"),
        ({"enabled": "perhaps"}, "enabled", "true or false"),
        ({"idle_timeout": "5 minutes"}, "idle_timeout", "'5m'"),
        ({"docker_wait": "2h"}, "docker_wait", "at most 1h"),
        (sized(memory_mb=8), "resources.memory_mb", "for 8 GB write 8192"),
        (sized(memory_mb="4GB"), "resources.memory_mb", "4096 for 4 GB"),
        (sized(0.2), "resources.cpus", "0.25"),
        (sized(float("nan")), "resources.cpus", "must be"),
        (sized(1, min_cpus=2), "resources.min_cpus", "above the size"),
        (sized(daemon_cpu_share_percent=95), "resources.daemon_cpu_share_percent", "90"),
        (sized(1) | {"size_from_profile": True}, "size_from_profile", "cannot be set"),
        (sized(1) | {"cpu_burst": {"mode": "automatic"}}, "cpu_burst.mode", "fixed size"),
        ({"backend": "process", "docker_mode": "dind"}, "docker_mode", "needs a container"),
        ({"backend": "process", "tmpfs": {"work": {"enabled": True}}}, "tmpfs", "container"),
        ({"tmpfs": {"daemon": {"enabled": True}}}, "tmpfs.daemon", "dind"),
        ({"tmpfs": {"work": {"size_mb": 4}}}, "tmpfs.work.size_mb", "for 4 GB write 4096"),
        (
            sized(2, 4096) | {"tmpfs": {"work": {"enabled": True, "size_mb": 4096}}},
            "tmpfs",
            "would take all",
        ),
        ({"pull_policy": "pinned-only", "image": "a:1"}, "pull_policy", "@sha256:"),
        ({"cache": {"size_limit": 1}}, "cache.size_limit", "absolute path"),
        ({"cache": {"source": "/a/../b"}}, "cache.source", "'..'"),
        ({"env": {"A=B": "c"}}, "env.A=B", "environment variable"),
        ({"auto": {"warm": 1}, "max_runners": 2}, "max_runners", "the controller keeps"),
    ],
)
def test_a_mistake_in_a_pool_names_the_entry_and_the_key(fields, place, words):
    error = refusal(pools=[pool("ok"), pool("lint", **fields)])
    assert error.field == f"pools[lint].{place}"
    assert words in error.cause


@pytest.mark.parametrize(
    ("fields", "place", "words"),
    [
        ({"memory_mb": 16}, "machine.memory_mb", "for 16 GB write 16384"),
        ({"reserve_memory_mb": 4}, "reserve_memory_mb", "for 4 GB write 4096"),
        ({"reserve_disk_mb": 20}, "reserve_disk_mb", "for 20 GB write 20480"),
        ({"reserve_cpus": 0.5}, "reserve_cpus", "whole number"),
        ({"count": 0}, "count", "1"),
        ({"count": 10**9}, "count", "10000"),
        ({"priority": {"override": 101}}, "priority.override", "100"),
        (standard(1, minimum={"cpus": 2}), "runner_profile.minimum.cpus", "above the standard"),
        (
            {"runner_profile": {"tmpfs": {"disabled": True, "max_mb": 512}}},
            "runner_profile.tmpfs.disabled",
            "cannot be set",
        ),
    ],
)
def test_a_mistake_in_a_host_names_the_entry_and_the_key(fields, place, words):
    error = refusal([host(**fields)])
    assert error.field == f"hosts[box].{place}"
    assert words in error.cause


def test_an_entry_with_no_name_goes_by_its_place():
    assert refusal(pools=[pool(), {"labels": ["a"]}]).message == "pools[1].name: is required"


def test_a_misspelt_section_or_setting_is_shown_the_right_one():
    assert "did you mean 'scheduler'" in refusal(sheduler={}).message
    assert "did you mean 'host_order'" in refusal(scheduler={"hostorder": "best_fit"}).message


def test_a_key_cannot_write_to_the_terminal():
    assert refusal(pools=[pool(**{"\x1b[2J" * 500: 1})]).message.isprintable()


def test_a_count_numbers_hosts_even_when_it_is_one():
    file = file_of([host("a"), host("b", count=1), host("c", count=2)])
    assert [name for name, _ in file.each_host()] == ["a", "b-1", "c-1", "c-2"]


def test_names_are_unique_whatever_their_case_or_numbering():
    assert "'A-2' is there twice" in refusal([host("a", count=2), host("A-2")]).message
    assert "'CI' is there twice" in refusal(pools=[pool("ci"), pool("CI")]).message
    assert "once it is numbered" in refusal([host("x" * 63, count=2)]).message


def test_too_many_hosts_or_pools_are_refused():
    assert "limit of 10000" in refusal([host("a", count=6000), host("b", count=6000)]).message
    assert "limit of 1000" in refusal(pools=[pool(f"p{n}") for n in range(1001)]).message


def faults(*entries):
    return {"simulation": {"faults": [{"at": "10m", "for": "8m"} | it for it in entries]}}


def test_every_kind_of_fault_is_read():
    entries = faults(
        {"kind": "host_load", "host": "box-2", "load": 12},
        {"kind": "host_silent", "host": "box-1"},
        {"kind": "host_crash", "host": "box-1"},
        {"kind": "agent_restart", "host": "box-1"},
        {"kind": "partition", "loses": "reports"},
        {"kind": "bad_image", "pool": "ci"},
        {"kind": "github_down"},
        {"kind": "github_errors", "rate": 0.5},
        {"kind": "rate_limit", "rate": 0.1},
        {"kind": "webhook_loss", "rate": 0},
        {"kind": "flaky_wire", "wire": "link", "rate": 1, "delay": "5s"},
        {"kind": "controller_crash"},
        {"kind": "actor_crash", "actor": "placement"},
        {"kind": "commit_failure", "rate": 1},
        {"kind": "slow_store", "delay": "1s"},
    )
    read = file_of([host(count=2)], [pool()], **entries).simulation.faults
    assert [it.kind for it in read] == list(FAULT_FIELDS)
    assert (read[0].at, read[0].lasts, read[0].load) == (600, 480, 12)


@pytest.mark.parametrize(
    ("fault", "place", "words"),
    [
        ({"kind": "host_silent", "host": "box"}, "host", "did you mean 'box-"),
        ({"kind": "bad_image", "pool": "cj1"}, "pool", "no pool 'cj1'"),
        ({"kind": "host_silent"}, "host", "is required"),
        ({"kind": "host_load", "host": "box-1"}, "kind", "at least one of cpu_percent"),
        ({"kind": "actor_crash"}, "kind", "exactly one of actor, host, pool"),
        ({"kind": "github_down", "rate": 0.5}, "rate", "does not apply"),
        ({"kind": "webhook_loss", "rate": 30}, "rate", "1"),
        ({"kind": "github_dwn"}, "kind", "did you mean 'github_down'"),
        ({"kind": "github_down", "fro": "1m"}, "fro", "did you mean 'for'"),
    ],
)
def test_a_wrong_fault_is_refused(fault, place, words):
    error = refusal([host(count=2)], [pool()], **faults(fault))
    assert error.field == f"simulation.faults[0].{place}"
    assert words in error.cause


def test_only_a_crash_may_leave_out_how_long_it_lasts():
    crash = file_of(simulation={"faults": [{"kind": "controller_crash", "at": "1m"}]})
    assert crash.simulation.faults[0].lasts == 0
    error = refusal(simulation={"faults": [{"kind": "github_down", "at": "1m"}]})
    assert error.field == "simulation.faults[0].for"
