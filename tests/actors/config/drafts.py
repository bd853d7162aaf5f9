"""Fleets for tests, built from the tables of a fleet file."""

from random import Random

from actors.config.draft import Draft
from actors.config.imagining import populate
from actors.model.fleet_file import FleetFile
from actors.model.schema import validate
from actors.model.snapshot import Snapshot
from actors.model.views import Board
from actors.sizing.survey import Survey

NOW = 1_000_000.0


def host(name="box", cpus=8, memory_mb=16384, machine=None, **fields):
    figures = {"cpus": cpus, "memory_mb": memory_mb} | (machine or {})
    return {"name": name, "machine": figures} | fields


def pool(name="ci", **fields):
    return {"name": name} | fields


def sized(cpus=0, memory_mb=0, **resources):
    return {"resources": {"cpus": cpus, "memory_mb": memory_mb} | resources}


def standard(cpus=0, memory_mb=0, **profile):
    return {"runner_profile": {"standard": {"cpus": cpus, "memory_mb": memory_mb}} | profile}


def file_of(hosts=(), pools=(), **sections):
    return validate(FleetFile, {"hosts": list(hosts), "pools": list(pools)} | sections)


def fleet(hosts=(), pools=(), **sections):
    """A draft with nothing in it yet, on top of that fleet. Upkeep has not run."""
    draft = Draft(Snapshot(), Board(), NOW, Random(1))
    populate(draft, file_of(hosts, pools, **sections))
    return later(draft)


def later(draft, seconds=0):
    return Draft(draft.snapshot, draft.board, draft.now + seconds, draft.random)


def audited(draft):
    return [it.kind for it in draft.change.events]


def survey_of(draft):
    snapshot = draft.snapshot
    return Survey(snapshot.hosts.values(), snapshot.pools.values(), snapshot.settings)


def fit(a_host, a_pool, **sections):
    draft = fleet([a_host], [a_pool], **sections)
    return survey_of(draft).fits(draft.snapshot.pool(a_pool["name"]))[0]


def joined(a_host):
    return fleet([a_host]).snapshot.host(a_host["name"])


NO_DISK = {"disk_total_mb": 0}
MIXED_HOSTS = [
    host("big", 12, 32768, NO_DISK, capacity=8, **standard(3, 8192, minimum={"cpus": 2})),
    host("small", 4, 16384, NO_DISK, capacity=8, count=2, **standard(1.5, 4096)),
]
MIXED_POOLS = [
    pool("ci", size_from_profile=True, max_runners=7),
    pool("build", size_from_profile=True, resources={"min_cpus": 3}, max_runners=3),
    pool("lint", **sized(1, 2048)),
]
