"""Twin agents and health checks, as a host actor hears of them."""

from actors.model.checkup import Check, Checkup
from actors.model.frames import NO_STAMP, Report
from actors.problems import find_problems
from actors.runtime import now

# The last is raised where updates are tested.
AGENT_CODES = {
    "host.duplicate_agent", "host.os_health", "host.health_stale", "host.reboot_pending",
    "host.update_failed",
}  # fmt: skip


def problems(yard):
    found = find_problems(yard.fleet.snapshot, yard.fleet.board, now())
    return {it.code: it.severity for it in found}


async def hear(yard, host, session, number, **fields):
    yard.fleet.report(host.id, Report(session, number, NO_STAMP, **fields))
    await yard.wait()


async def test_two_agents_with_one_identity_are_named_and_only_one_is_heard(yard):
    host = await yard.host()
    await yard.pool()
    for number in range(1, 4):
        await hear(yard, host, "twin", number)
        await yard.wait(31)
    assert "host.duplicate_agent" in problems(yard)
    job = yard.queue()
    await yard.started()
    for number in range(4, 9):
        await hear(yard, host, "twin", number)
        await yard.wait(25)
    assert job.status == "in_progress" and yard.states() == ["busy"]
    assert not yard.audited("runner.failed")
    await yard.wait(660)
    assert "host.duplicate_agent" not in problems(yard)


async def test_restarts_and_a_late_report_are_not_a_twin(yard):
    host = await yard.host()
    host.agent.close()
    for number, session in enumerate("abcdedef"):
        await hear(yard, host, session, number + 1)
    assert "host.duplicate_agent" not in problems(yard)


async def test_checks_raise_problems_that_clear_and_go_stale(yard):
    host = await yard.host()
    host.agent.close()

    async def checked(number, **outcomes):
        checks = tuple(Check(name.replace("_", "."), it, "") for name, it in outcomes.items())
        await hear(yard, host, "s", int(now()) + number, checkup=Checkup(number, checks))
        return problems(yard)

    assert await checked(1, kernel_pending="warning") == {"host.reboot_pending": "info"}
    assert await checked(2, disk_space="warning") == {"host.os_health": "warning"}
    assert await checked(3, disk_space="warning", a="error") == {"host.os_health": "error"}
    assert await checked(4, disk_space="ok", docker_logs="skipped") == {}
    await yard.wait(601)
    assert await checked(4) == {"host.health_stale": "warning"}
