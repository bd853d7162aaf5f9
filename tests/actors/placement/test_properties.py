"""What holds of any fleet, through the real pool, scheduler and placement actors."""

from collections import Counter

from hypothesis import given
from hypothesis import strategies as st

from actors.model.errors import Invalid
from actors.model.platform import ANY_PLATFORM
from actors.placement.ledger import Ledger
from actors.placement.menu import Menu, Wish
from actors.placement.messages import HostView
from actors.sizing.appetite import appetite_of
from actors.sizing.offer import Offer, covers, offer_for
from actors.sizing.shape import Size, shape_of, spare_disk
from actors.sizing.survey import Survey
from tests.yard import run_in_yard

pick = st.sampled_from
sizes = st.fixed_dictionaries({"cpus": pick([0, 0, 1, 1.5]), "memory_mb": pick([0, 0, 2048])})
a_host = st.fixed_dictionaries(
    {
        "cpus": pick([0, 2, 4, 4, 6, 12, 33]),
        "memory_mb": pick([0, 4096, 7800, 16384, 16384, 65536]),
        "capacity": st.integers(0, 9),
        "cordoned": pick([False] * 5 + [True]),
        "labels": pick([{}, {"zone": "eu"}]),
        "machine": st.fixed_dictionaries({"disk_free_mb": pick([None, None, 2000, 30000])}),
        "runner_profile": st.fixed_dictionaries(
            {"standard": sizes, "minimum": pick([{}, {}, {"cpus": 1}, {"memory_mb": 2048}])}
        ),
    }
)
minimums = {"min_cpus": pick([0, 0, 0.5, 1]), "min_memory_mb": pick([0, 0, 1024])}
typed = {"cpus": pick([0, 1, 2.5]), "memory_mb": pick([0, 1024, 6000]), "disk_gb": pick([0, 0, 9])}
common = {
    "docker_mode": pick(["none", "none", "dind"]),
    "host_selector": pick([{}, {}, {"zone": "eu"}]),
    "priority": st.integers(0, 1),
}
a_pool = st.fixed_dictionaries(
    common | {"resources": st.fixed_dictionaries(typed | minimums)}
) | st.fixed_dictionaries(
    common | {"size_from_profile": st.just(True), "resources": st.fixed_dictionaries(minimums)}
)
some_hosts, orders = (
    st.lists(a_host, max_size=6),
    pick(["headroom", "best_fit", "largest_standard"]),
)


async def build(yard, hosts, order):
    await yard.set(scheduler__host_order=order, scheduler__host_auto_adjust=False)
    for number, fields in enumerate(hosts):
        try:
            await yard.host(f"h{number}", **fields)
        except Invalid:
            continue  # A profile that the machine cannot hold.


@given(some_hosts, st.lists(st.tuples(a_pool, st.integers(1, 12)), max_size=4), orders)
def test_no_host_or_pool_is_overdrawn_and_the_same_state_gives_the_same_plan(hosts, pools, order):
    async def play(yard):
        for number, (fields, most) in enumerate(pools):
            await yard.pool(f"p{number}", max_runners=most, **fields)
            yard.queue(f"p{number}", count=15)
        await build(yard, hosts, order)
        await yard.started()
        snapshot, live = yard.fleet.snapshot, yard.live()
        for host in snapshot.hosts.values():
            shape, here = shape_of(host), [it.allocation for it in live if it.host_id == host.id]
            assert len(here) <= (0 if host.cordoned else shape.slots)
            assert covers(
                shape.allocatable,
                Size(sum(it.cpus for it in here), sum(it.memory_mb for it in here)),
            )
            assert sum(it.disk_mb for it in here) <= spare_disk(host)
            assert all(
                it.given.cpus <= it.cpus and it.given.memory_mb <= it.memory_mb for it in here
            )
        for pool_id, count in Counter(it.pool_id for it in live).items():
            assert count <= snapshot.pools[pool_id].max_runners
        return [(it.pool_id, it.host_id, it.allocation) for it in live]

    assert run_in_yard(play) == run_in_yard(play)


@given(some_hosts, a_pool, orders)
def test_the_room_that_check_reports_is_what_placement_fills(hosts, fields, order):
    async def play(yard):
        await build(yard, hosts, order)
        pool = await yard.pool(min_runners=99, max_runners=99, **fields)
        snapshot = yard.fleet.snapshot
        fits = Survey(snapshot.hosts.values(), [pool], snapshot.settings).fits(pool)
        rooms = Counter({host.id: fit.room for fit in fits for host in fit.kind.hosts})
        assert Counter(it.host_id for it in yard.live()) == rooms

    run_in_yard(play)


@given(some_hosts, st.lists(a_pool, min_size=1, max_size=3), orders, st.randoms())
def test_the_index_picks_the_host_that_a_scan_of_the_fleet_would(hosts, pools, order, random):
    async def play(yard):
        await build(
            yard,
            [
                it | {"cpus": it["cpus"] or 8, "memory_mb": it["memory_mb"] or 9000}
                for it in hosts * 2
            ],
            order,
        )
        for number, fields in enumerate(pools):
            await yard.pool(f"p{number}", **fields)
        return yard.fleet.snapshot

    snapshot, ledger = run_in_yard(play), Ledger()
    ledger.packing = order == "best_fit"
    for host in snapshot.hosts.values():
        ledger.set_host(host, shape_of(host))
        ledger.set_view(HostView(host.id, closed=None))
    appetites = [appetite_of(it, snapshot.settings) for it in snapshot.pools.values()]
    menus = [Menu(Wish(it, ANY_PLATFORM, Size()), ledger, order) for it in appetites]
    for step in range(40):
        if ledger.reservations and random.random() < 0.3:
            ledger.release(random.choice(list(ledger.reservations)))
        menu = random.choice(menus)
        choice = menu.choose()
        assert (choice and choice[0].id) == scan(snapshot, ledger, menu.wish.appetite, order)
        if choice:
            ledger.reserve(str(step), "p", choice[0], menu.allocation(*choice))


def scan(snapshot, ledger, appetite, order):
    ranked = []
    for host in snapshot.hosts.values():
        shape, used = shape_of(host), ledger.seat(host.id).committed
        offer, (cpus, memory_mb) = offer_for(appetite, shape), shape.allocatable
        left, free = Size(cpus - used.cpus, memory_mb - used.memory_mb), shape.slots - used.runners
        disk = spare_disk(host)
        if (
            not isinstance(offer, Offer)
            or host.cordoned
            or free <= 0
            or not covers(left, offer.least)
        ):
            continue
        if disk and disk - used.disk_mb >= offer.disk_mb:
            charge = offer.charge
            headroom = (left.cpus - charge.cpus) / cpus + (
                left.memory_mb - charge.memory_mb
            ) / memory_mb
            size = (-charge.cpus, -charge.memory_mb) if order == "largest_standard" else ()
            headroom = round(headroom if order == "best_fit" else -headroom, 7)
            ranked.append((not covers(left, charge), -shape.score, size, headroom, -free, host.id))
    return min(ranked)[-1] if ranked else None
