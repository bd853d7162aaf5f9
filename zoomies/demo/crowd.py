"""Pretend hosts, pools and jobs, so that the demo's pages have a working day to show."""

import math
from collections.abc import Iterator
from functools import partial
from random import Random
from typing import Any, NamedTuple

import trio

from actors.config import hosts, pools, routes
from actors.config.draft import Draft
from actors.model.frames import JoinRequest
from actors.model.host import Machine
from actors.model.settings import AgentSettings
from actors.runtime import Stage, now
from transport.link.client import LinkClient, join
from zoomies.agent.program import serve
from zoomies.demo.fleet import POOL, SETTINGS, Demo
from zoomies.sim.agenda import Agenda
from zoomies.sim.github import Job
from zoomies.sim.host import SimEngine, SimSite
from zoomies.sim.pretend import PretendRunner

GB = 1024
RUNNER_START = 2.0
JOBS_A_SECOND = 0.55
REPOSITORIES = ("api", "web", "billing", "search", "mobile")


class Box(NamedTuple):
    name: str
    kind: str  # Its `class` label, by which its pool selects it.
    arch: str
    cpus: int
    gb: int
    slots: int
    free: float  # The part of its disk.


HOSTS = (
    Box("rack-1", "general", "amd64", 32, 128, 7, 0.62),
    Box("rack-2", "general", "amd64", 16, 64, 4, 0.48),
    Box("shelf-1", "general", "amd64", 12, 32, 3, 0.35),
    Box("shelf-2", "general", "amd64", 8, 32, 2, 0.08),
    Box("tower-1", "large", "amd64", 32, 128, 3, 0.71),
    Box("tower-2", "large", "amd64", 24, 96, 2, 0.57),
    Box("ampere-1", "arm", "arm64", 16, 64, 4, 0.83),
    Box("ampere-2", "arm", "arm64", 8, 32, 2, 0.77),
)
POOLS: dict[str, dict[str, Any]] = {
    "ci": {"max_runners": 14, "min_runners": 2, "host_selector": {"class": "general"}},
    "ci-large": {"max_runners": 5, "host_selector": {"class": "large"}},
    "ci-arm": {"max_runners": 6, "host_selector": {"class": "arm"}},
}


class Work(NamedTuple):
    pool: str
    workflow: str
    seconds: float
    cpus: float
    memory_mb: int


WORK = {
    "lint": Work("ci", "CI", 12, 1.0, 600),
    "unit tests": Work("ci", "CI", 32, 2.6, 2400),
    "type check": Work("ci", "CI", 18, 1.4, 1500),
    "browser tests": Work("ci", "Nightly", 45, 2.8, 3800),
    "compile": Work("ci-large", "Release", 24, 5.2, 9000),
    "build arm64": Work("ci-arm", "Release", 34, 2.4, 3100),
}


def arrivals(random: Random, since: float) -> Iterator[tuple[float, str, str]]:
    """When each job comes, its repository and its name. They come in waves."""
    while True:
        swell = 1 + 0.3 * math.sin(since / 210) + 0.15 * math.sin(since / 47)
        since += random.expovariate(JOBS_A_SECOND * swell)
        yield since, random.choice(REPOSITORIES), random.choice(list(WORK))


def length(random: Random, name: str) -> float:
    return WORK[name].seconds * random.uniform(0.7, 1.3)


def conclusion(random: Random) -> str:
    return "failure" if random.random() < 0.04 else "success"


class Crowd:
    def __init__(self, demo: Demo, stage: Stage, nursery: trio.Nursery) -> None:
        self._demo, self._stage, self._nursery = demo, stage, nursery
        self._agenda, self._random = Agenda(), Random(1)
        stage.supervise("agenda", lambda: self._agenda)

    async def gather(self) -> None:
        for host in HOSTS:
            await self._join(host)
        await self._demo.controller.fleet.edit(_furnish)
        # One that no pool serves, for the pages to explain.
        labels = ["self-hosted", "gpu"]
        self._demo.github.queue(labels, repository="search", workflow="Train", name="embeddings")
        self._nursery.start_soon(self._keep_coming)

    async def _join(self, box: Box) -> None:
        name, kind, arch, cpus, gb, slots, free = box
        controller, disk = self._demo.controller, 32 * GB * cpus
        machine = Machine(
            arch=arch,
            cpus=cpus,
            memory_mb=gb * GB,
            disk_total_mb=disk,
            disk_free_mb=int(disk * free),
            disk_kind="ssd",
            version=next(iter(controller.fleet.snapshot.hosts.values())).machine.version,
        )
        _, token = await controller.fleet.edit(lambda it: hosts.create_join_token(it, {}))
        labels = {"class": kind}
        asked = JoinRequest(token=token, name=name, machine=machine, capacity=slots, labels=labels)
        link = LinkClient(controller.url, (await join(controller.url, asked)).agent_token)
        engine = SimEngine(self._demo.github, self._agenda, RUNNER_START)
        engine.on_job = partial(self._work, engine)
        site = SimSite(machine, engine)
        self._nursery.start_soon(serve, self._stage, site, link, AgentSettings())

    def _work(self, engine: SimEngine, runner: PretendRunner, job: Job) -> None:
        name = job.name if job.name in WORK else "compile"  # The stuck job, once it has a pool.
        work, seconds = WORK[name], length(self._random, name)
        engine.use(runner.launch.workload.id, work.cpus, work.memory_mb, seconds)
        finish = partial(self._demo.github.finish, job, conclusion(self._random))
        self._agenda.after(seconds, finish)

    async def _keep_coming(self) -> None:
        for name in [*WORK] * 3:  # The day is under way already.
            await trio.sleep(0.2)
            self._queue(self._random.choice(REPOSITORIES), name)
        for at, repository, name in arrivals(self._random, now()):
            await trio.sleep(max(at - now(), 0))
            self._queue(repository, name)

    def _queue(self, repository: str, name: str) -> None:
        work = WORK[name]
        self._demo.github.queue(
            [work.pool], repository=repository, workflow=work.workflow, name=name
        )


def _furnish(draft: Draft) -> None:
    # One real runner is plenty here, and a tiny size would skew every host's recommendation.
    hosts.edit(draft, str(SETTINGS["agent.name"]), {"capacity": 1})
    pools.edit(draft, POOL, {"resources": None, "max_runners": 1})
    for name, fields in POOLS.items():
        pools.create(draft, {"name": name} | fields)
    routes.create(draft, {"name": "linux", "members": ["ci", "ci-large"]})
