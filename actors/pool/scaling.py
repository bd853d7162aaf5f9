"""How many runners a pool should have. The same state always gives the same plan."""

from collections.abc import Mapping
from typing import NamedTuple

from actors.model.platform import ANY_PLATFORM, Platform
from actors.model.pool import Pool


class Census(NamedTuple):
    free: Mapping[Platform, int]  # Starting or idle, by their host's platform.
    occupied: int  # Busy or draining.
    unpaired: int  # Seen to take a job that is not yet known, so one of the queued is not.
    placed: int  # Holding room: the live ones, and failed ones that are not yet gone.
    leaving: int = 0  # Of the occupied, those that drain with no job, and so keep nothing warm.


class Plan(NamedTuple):
    desired: int
    # The most particular platforms first. Each may ask for all of `most`, so that one for which
    # there is no host keeps no other waiting.
    create: dict[Platform, int]
    most: int  # How many to create in all.
    for_jobs: int  # How many of those a waiting job needs.
    spare: dict[Platform, int]  # Free runners that no waiting job needs.
    surplus: int  # How many of those may go.
    at_maximum: bool


def plan(pool: Pool, census: Census, demand: Mapping[Platform, int], twice: int = 0) -> Plan:
    """`twice` is by how much `demand` adds up to more than the jobs that count."""
    spare = dict(census.free)
    live = sum(spare.values()) + census.occupied
    if not pool.active:
        return Plan(0, {}, 0, 0, spare, sum(spare.values()), False)
    wants = sorted(demand, key=lambda it: it.count("")) if len(demand) > 1 else list(demand)
    unmet, taken = dict(demand), census.unpaired
    for want in reversed(wants):
        known = min(taken, unmet[want])
        unmet[want] -= known
        taken -= known
    asked = census.occupied + max(sum(unmet.values()) - twice, 0)
    desired = min(max(asked, pool.min_runners), pool.max_runners)
    for want in wants:
        for platform, count in spare.items():
            if want.admits(platform):
                spare[platform] -= (served := min(count, unmet[want]))
                unmet[want] -= served
    short = max(sum(unmet.values()) - twice, 0)
    room = max(pool.max_runners - max(live, census.placed), 0)
    for_jobs = min(short, room)
    create = {want: count for want in wants if (count := min(unmet[want], for_jobs))}
    if warm := min(max(desired - live - for_jobs, 0), room - for_jobs):
        create[ANY_PLATFORM] = create.get(ANY_PLATFORM, 0) + warm
    # Runners on the wrong platform are surplus even while the count is right.
    kept = min(max(asked, pool.min_runners + census.leaving), pool.max_runners + census.leaving)
    surplus = min(max(live + short - kept, 0), sum(spare.values()))
    over = live - census.leaving - pool.max_runners  # The maximum was lowered.
    if over > surplus:
        spare, surplus = dict(census.free), min(over, sum(census.free.values()))
    return Plan(
        desired, create, for_jobs + warm, for_jobs, spare, surplus, asked > pool.max_runners
    )
