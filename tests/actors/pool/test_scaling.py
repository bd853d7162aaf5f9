from hypothesis import given
from hypothesis import strategies as st

from actors.model.platform import ANY_PLATFORM, Platform
from actors.model.pool import Pool
from actors.pool.scaling import Census, plan

X64, ARM = Platform("linux", "x64"), Platform("linux", "arm64")
counts = st.integers(0, 12)


def pool(least=0, most=4, **fields):
    return Pool(id="p", name="p", min_runners=least, max_runners=most, **fields)


@given(counts, st.integers(1, 12), counts, counts, counts, counts, counts)
def test_one_platform_follows_the_formula(least, more, free, occupied, unpaired, failed, queued):
    unpaired, live, most = min(unpaired, occupied), free + occupied, least + more
    census = Census({X64: free}, occupied, unpaired, live + failed)
    planned = plan(pool(least, most), census, {ANY_PLATFORM: queued})
    desired = min(max(occupied + max(queued - unpaired, 0), least), most)
    assert planned.desired == desired
    assert sum(planned.create.values()) == max(min(desired - live, most - live - failed), 0)
    assert planned.surplus == min(max(live - desired, 0), free)


@given(
    st.dictionaries(st.sampled_from([X64, ARM]), counts),
    st.dictionaries(st.sampled_from([X64, ARM, Platform(arch="arm64"), ANY_PLATFORM]), counts),
    counts,
    st.integers(1, 30),
)
def test_no_mix_of_platforms_passes_the_maximum_or_sheds_while_it_creates_the_same(
    free, demand, occupied, most
):
    live = sum(free.values()) + occupied
    planned = plan(pool(most=most), Census(free, occupied, 0, live), demand)
    assert live + planned.most <= max(most, live)
    assert all(count <= planned.most for count in planned.create.values())
    for want in planned.create:
        assert not any(count and want.admits(it) for it, count in planned.spare.items())


def test_an_idle_runner_on_the_wrong_platform_is_no_supply_and_makes_way():
    planned = plan(pool(most=1), Census({X64: 1}, 0, 0, 1), {ARM: 1})
    assert (planned.create, planned.surplus) == ({}, 1)
    assert plan(pool(most=2), Census({X64: 1}, 0, 0, 1), {ARM: 1}).create == {ARM: 1}


def test_a_disabled_pool_wants_nothing():
    planned = plan(pool(2, enabled=False), Census({X64: 2}, 1, 0, 3), {ANY_PLATFORM: 5})
    assert (planned.desired, planned.create) == (0, {})
