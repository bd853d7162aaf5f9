"""Small fleets and traces for tests of the simulator."""

from actors.model.fleet_file import FleetFile
from zoomies.sim.replay import Options, replay
from zoomies.sim.trace import Trace, TraceJob

ROOMY = {"cpus": 64, "memory_mb": 262144}


def host(name="box", capacity=2, machine=ROOMY, **fields):
    return {"name": name, "capacity": capacity, "machine": machine} | fields


def pool(name="ci", **fields):
    return {"name": name, "max_runners": 100} | fields


def fleet(hosts=None, pools=None, faults=(), scheduler=None, **simulation):
    return FleetFile(
        hosts=hosts or [host()],
        pools=pools or [pool()],
        scheduler=scheduler or {},
        simulation={"faults": faults} | simulation,
    )


def fault(kind, at="0s", lasts="10m", **fields):
    return {"kind": kind, "at": at, "for": lasts} | fields


def job(arrives=0.0, duration=60.0, labels=(), repository="", **peaks):
    return {
        "arrives": arrives,
        "duration": duration,
        "labels": labels,
        "repository": repository,
    } | peaks


def trace(*jobs):
    ordered = enumerate(sorted(jobs, key=lambda it: it["arrives"]), 1)
    return Trace([TraceJob(id, id, workflow="", name="", **it) for id, it in ordered], 0, 0.0)


class Played:
    def __init__(self, file, *jobs, clean=True, **options):
        self.events = []
        self.outcome = replay(file, trace(*jobs), Options(on_event=self.events.append, **options))
        self.summary = self.outcome.summary()
        self.waits = [it.wait and round(it.wait, 3) for it in self.outcome.visits]
        self.broken = {it.checker for it in self.outcome.violations}
        assert not (clean and self.broken), self.outcome.violations

    def times(self, kind):
        return [it["t"] for it in self.events if it["kind"] == kind]
