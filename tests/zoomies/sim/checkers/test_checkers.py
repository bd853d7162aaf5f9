"""Each checker fails when the rule that it guards is broken, and not before."""

import pytest

from actors.agent.actor import AgentActor
from actors.placement import ledger, menu
from actors.placement.actor import PlacementActor
from actors.pool import rescue
from actors.pool.roster import Roster
from actors.scheduler.actor import SchedulerActor
from tests.zoomies.sim.replays import Played, fault, fleet, host, job, pool
from transport.github.rest import RestGitHub
from zoomies.sim.pretend import PretendEngine


@pytest.fixture
def breaking(monkeypatch):
    """The checkers that fail once `name` is replaced by what `spoil` makes of it."""

    def play(owner, name, spoil, file, *jobs):
        Played(file, *jobs)
        monkeypatch.setattr(owner, name, spoil(getattr(owner, name)))
        return Played(file, *jobs, clean=False).broken

    return play


def test_capacity_sees_a_host_that_is_never_full(breaking):
    def never_full(closed):
        return lambda *args: None if (cause := closed(*args)) == "at_capacity" else cause

    file = fleet(pools=[pool(resources={"cpus": 1, "memory_mb": 1024})])
    assert breaking(ledger, "_closed", never_full, file, *[job()] * 3) == {"capacity"}


def test_reservations_sees_runners_that_are_charged_more_than_is_left(breaking):
    def free_of_charge(init):
        def spoilt(dish, *args):
            init(dish, *args)
            dish.bars = (menu.Size(-1000, 0),) * 2

        return spoilt

    def whole(reduced_to):
        return lambda offer, left: offer.charge

    file = fleet([host(machine={"cpus": 4, "memory_mb": 65536})], [pool(resources={"cpus": 3})])
    assert not breaking(menu, "reduced_to", whole, file, job(), job())
    assert breaking(menu.Dish, "__init__", free_of_charge, file, job(), job()) == {"reservations"}


def test_max_runners_sees_one_too_many(breaking):
    def one_more(plan):
        return lambda pool, *rest: plan(pool.model_copy(update={"max_runners": 2}), *rest)

    file = fleet(pools=[pool(max_runners=1)])
    assert breaking(rescue, "plan", one_more, file, job(), job()) == {"max_runners"}


def test_max_runners_lets_a_pool_replace_the_runners_of_a_host_that_it_gave_up():
    hosts = [host("first", priority={"override": 100}), host("second")]
    file = fleet(hosts, [pool(max_runners=1)], [fault("host_silent", "10s", host="first")])
    assert Played(file, job(0, 2000), job(400), job(700)).waits == [5, 5, 5]


def test_busy_runners_sees_an_agent_that_clears_its_machine_when_it_starts(breaking):
    def ruthless(house):
        def spoilt(agent, workload, launch):
            house(agent, workload, launch)
            if not launch:
                agent.spawn(agent._tenants[workload.id].stop, lambda: True)

        return spoilt

    file = fleet(faults=[fault("agent_restart", "20s", "0s", host="box")])
    assert breaking(AgentActor, "_house", ruthless, file, job()) == {"busy_runners"}


def test_service_sees_a_pool_that_is_not_woken_when_room_frees(breaking):
    def asleep(wake):
        return lambda actor: ()

    file = fleet([host(capacity=1)], [pool(), pool("other")])
    jobs = job(), job(1, labels=("other",))
    assert breaking(PlacementActor, "_wake", asleep, file, *jobs) == {"service"}


def test_ledger_sees_a_reservation_that_is_never_released(breaking):
    def keep(release):
        return lambda books, runner_id: None

    assert breaking(ledger.Ledger, "release", keep, fleet(), job()) == {"ledger"}


def test_leaks_sees_a_registration_that_is_never_deleted(breaking):
    async def pretend(*asked):
        return "absent"

    file = fleet(faults=[fault("bad_image", lasts="10s", pool="ci")])
    assert breaking(RestGitHub, "deregister", lambda _: pretend, file, job()) == {"leaks"}


def test_leaks_sees_a_container_that_is_never_removed(breaking):
    async def keep(engine, runner_id):
        return None

    assert breaking(PretendEngine, "remove", lambda _: keep, fleet(), job()) == {"leaks"}


def test_leaks_sees_a_row_that_is_never_closed(breaking):
    def unsaved(amend):
        def spoilt(roster, track, **changes):
            amend(roster, track, **changes)
            if not track.runner.open:
                del roster.unsaved[track.runner.id]

        return spoilt

    assert "leaks" in breaking(Roster, "amend", unsaved, fleet(), job())


def test_crashes_sees_an_actor_that_raises(breaking):
    def once(receive):
        errors = [KeyError("a bug")]

        def spoilt(actor, message):
            if errors:
                raise errors.pop()
            receive(actor, message)

        return spoilt

    assert breaking(SchedulerActor, "receive", once, fleet(), job()) == {"crashes"}
