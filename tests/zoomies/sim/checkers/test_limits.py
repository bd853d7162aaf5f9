"""Each checker of limits is silent on the real agent, and speaks up when its rule is broken."""

from dataclasses import replace

import pytest

from actors.agent import account, lending, steward
from actors.agent.memory_plan import Lendable
from actors.model.fleet_file import FleetFile
from actors.model.schema import validate
from zoomies.sim.replay import Options, replay
from zoomies.sim.trace import Trace, TraceJob

AUTOMATIC = {"mode": "automatic"}
FLEET = {
    "hosts": [{"name": "h", "capacity": 4, "machine": {"cpus": 8, "memory_mb": 16384}}],
    "pools": [
        {
            "name": "ci",
            "cpu_burst": AUTOMATIC,
            "memory_burst": AUTOMATIC | {"max_memory_mb": 16000},
        }
    ],
    "simulation": {
        "faults": [{"kind": "host_load", "host": "h", "at": "3m", "for": "1m", "load": 99}]
    },
}
real_limits = account.limits_for


def broken_checkers(seed=0, chaos=False):
    peaks = {"peak_cpus": 16, "peak_memory_mb": 5000}
    jobs = [
        TraceJob(n, n, "acme/app", "CI", "build", ("ci",), 20.0 * (n - 1), 260, **peaks)
        for n in (1, 2, 3)
    ]
    outcome = replay(validate(FleetFile, FLEET), Trace(jobs, 0, 0.0), Options(seed, chaos, None))
    return {it.checker for it in outcome.violations}


def too_slow(made, factor, lent):
    limits = real_limits(made, factor, lent)
    return replace(limits, cpus=made.cpus // 3) if factor < 1 else limits


def grasping(made, factor, lent):
    less = replace(lent, memory_mb=lent.memory_mb // 2)
    return real_limits(made, factor, less if factor < 1 else lent)


@pytest.mark.parametrize("seed", range(4))
def test_the_real_agent_keeps_every_promise_under_chaos(seed):
    assert broken_checkers(seed, chaos=bool(seed)) == set()


@pytest.mark.parametrize(
    ("module", "name", "fake", "checker"),
    [
        (account, "limits_for", too_slow, "half_quota"),
        (account, "limits_for", grasping, "memory_kept"),
        (lending, "share_out", lambda spare, room: room, "loans"),
        (steward, "lendable", lambda *figures: Lendable(10**6, 10**6), "loans"),
    ],
)
def test_a_broken_rule_is_caught(monkeypatch, module, name, fake, checker):
    monkeypatch.setattr(module, name, fake)
    assert checker in broken_checkers()
