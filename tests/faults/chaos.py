"""Chaos over random fleets. `python -m tests.faults.chaos` runs until it is stopped."""

import argparse
import itertools
import sys
import time
from random import Random

from actors.config.imagining import imagine
from actors.model.errors import Refused
from actors.model.fleet_file import FleetFile
from actors.model.schema import validate
from zoomies.sim.replay import Options, replay
from zoomies.sim.trace import Trace, TraceJob


def _some(random, chance, **choices):
    """Each key at that chance, with one of its values."""
    return {key: random.choice(it) for key, it in choices.items() if random.random() < chance}


def _host(random, number):
    cpus = random.choice([2, 4, 8, 16])
    machine = {"cpus": cpus, "memory_mb": cpus * random.choice([2048, 4096])}
    return {
        "name": f"h{number}",
        "machine": machine | _some(random, 0.1, arch=["arm64"]),
        "labels": {"zone": random.choice("ab")},
    } | _some(random, 0.7, capacity=[1, 2, 3, 6]) | _some(
        random,
        0.15,
        count=[2],
        priority=[{"override": 90}],
        runner_profile=[{"standard": {"cpus": 1.5, "memory_mb": 3072}, "minimum": {"cpus": 1}}],
    )  # fmt: skip


def _pool(random, number):
    sizes = [
        {"resources": {"cpus": 1, "memory_mb": 2048}},
        {"resources": {"cpus": 3, "memory_mb": 4096, "min_cpus": 1, "disk_gb": 200}},
        {"resources": {"cpus": 6, "memory_mb": 8192}},
        {"size_from_profile": True},
        {"cpu_burst": {"mode": "automatic"}, "memory_burst": {"mode": "automatic"}},
        {},
        {},
    ]
    most = random.choice([1, 2, 4, 20])
    pool = {"name": f"p{number}", "max_runners": most, **random.choice(sizes)} | _some(
        random,
        0.17,
        min_runners=[1, min(most, 2)],
        priority=[-1, 5],
        idle_timeout=["0s", "5s", "1m"],
        host_selector=[{"zone": "a"}],
        docker_mode=["dind"],
        repository_scale_up_limit=[1, 2],
        scale_up_delay=["3s", "40s"],
        max_runner_lifetime=["2m"],
        provision_timeout=["2m"],
        drain_timeout=["30s"],
        labels=[[f"p{number}", "p0"] if number else ["p0", "extra"]],
        warm_schedule=[{"22:15-22:20": 1}],  # The simulator's clock begins at 22:13 UTC.
        runner_group=["Default", "absent"],
        rerun_lost_jobs=[True],
    )
    source = random.choice([{}, {}, {}, {"scale_set": True}, {"ephemeral": False}])
    if "scale_set" in source:
        source |= {"repository_scale_up_limit": 0, "scale_up_delay": "0s"}
    return pool | source


def _with_route(random, file):
    """Small figures, so that a few jobs are enough to spill, rescue, return and die."""
    members = [it.name for it in file.pools] + ["theirs"]
    random.shuffle(members)
    route = {"name": "any", "members": members, "waited_after": "10s", "spill_waited": 1} | _some(
        random,
        0.6,
        rescue=[True],
        mirror=["ANY"],
        target_waited=[0],
        return_after=["1m"],
        dead_after=["1m"],
        dead_quiet=["1m"],
        revive_after=["2m"],
    )
    tables = file.model_dump(exclude_unset=True) | {"routes": [route]}
    tables["simulation"]["vendors"] = [{"label": "theirs", "slots": random.choice([0, 1, 5])}]
    return validate(FleetFile, tables)


def random_fleet(random):
    while True:
        tables = {
            "hosts": [_host(random, it) for it in range(random.randint(1, 3))],
            "pools": [_pool(random, it) for it in range(random.randint(1, 3))],
            "scheduler": _some(
                random,
                0.2,
                host_order=["best_fit", "largest_standard"],
                max_creates_per_tick=[1, 2],
                registration_concurrency=[1, 2],
                history_sizing=["on"],
                host_auto_adjust=[False],
                auto_pools=["on"],
                size_routing=["on"],
            ),
            "simulation": _some(
                random, 0.5, runner_start=["0s", "1s", "30s"], github_latency=["100ms", "1s"]
            )
            | _some(random, 0.1, github_limits=[True]),
        }
        try:
            imagine(file := validate(FleetFile, tables))
        except Refused:
            continue
        return file


def random_trace(random, file):
    labels = [(it.name,) for it in file.pools] * 6 + [("self-hosted", "arm64"), ("p0", "x64")]
    labels += [("zoomies",)] * 6 * (file.scheduler.auto_pools == "on")
    labels += [("route:any",)] * 20 * len(file.routes)
    measured, jobs, arrives = random.random() < 0.2, [], 0.0
    for run in range(1, random.randint(4, 9)):
        repository = random.choice(["acme/app", "acme/site"])
        for _ in range(random.choice([1, 1, 2, 6])):
            peaks = _some(random, 0.7 * measured, peak_cpus=[0.5, 4], peak_memory_mb=[900, 5000])
            duration = random.choice([1, 10, 45, 45, 120, 400]) * random.uniform(0.8, 1.2)
            name, asked = random.choice(["build", "test"]), random.choice(labels)
            jobs.append(
                TraceJob(
                    len(jobs) + 1, run, repository, "CI", name, asked, arrives, duration, **peaks
                )
            )
        arrives += random.choice([0, 2, 30, 100, 300])
    return Trace(jobs, 0, 0.0)


def run_seed(seed, on_event=None):
    random = Random(seed)
    file = random_fleet(random)
    if seed % 4 == 3:
        file = _with_route(random, file)
    return replay(file, random_trace(random, file), Options(seed, True, on_event))


def complaint(seed, outcome):
    lines = [f"{it.checker} at {it.t}s: {it.message}" for it in outcome.violations]
    again = f"To see it again: python -m tests.faults.chaos --first {seed} --count 1 --show"
    return "\n".join([f"seed {seed}:", *lines, again])


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--first", type=int, default=int(time.time()), help="the first seed")
    parser.add_argument("--count", type=int, help="stop after this many seeds")
    parser.add_argument("--show", action="store_true", help="print the events and the faults")
    asked = parser.parse_args()
    ran = failed = 0
    try:
        for seed in itertools.islice(itertools.count(asked.first), asked.count):
            outcome = run_seed(seed, print if asked.show else None)
            if asked.show:
                print(*outcome.summary()["faults"], sep="\n")
            ran, failed = ran + 1, failed + bool(outcome.violations)
            if outcome.violations:
                print(complaint(seed, outcome), flush=True)
            if not ran % 500:
                print(f"{ran} seeds, {failed} with violations", flush=True)
    except* KeyboardInterrupt:
        pass
    cpu = time.process_time()
    print(f"{ran} seeds from {asked.first}, {failed} with violations, {cpu:.0f} s of CPU")
    sys.exit(bool(failed))


if __name__ == "__main__":
    main()
