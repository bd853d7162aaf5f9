"""Keeps the little of a host's recent past that advice about folders and sidecars needs."""

from collections import deque
from collections.abc import Iterable

from actors.model.frames import Observed
from actors.model.views import Findings, PairSample

REMEMBERED = 6 * 3600.0
JOBS_KEPT = 3
PAIRS_KEPT = 1000
PAIRS_APART = 20.0  # So that a burst of reports does not count one moment many times.


def note_job(findings: Findings, pool_id: str, now: float) -> None:
    if pool_id not in findings.jobs:
        findings.jobs[pool_id] = deque(maxlen=JOBS_KEPT)
    findings.jobs[pool_id].append(now)


def note_docker_client(findings: Findings, observed: Observed, image: str) -> None:
    """`image` is what the runner's pool names now, so an old runner's end must not count."""
    if observed.has_docker_client:
        findings.clientless.pop(observed.workload.pool_id, None)
    elif observed.has_docker_client is False and not observed.exit:
        findings.clientless[observed.workload.pool_id] = image


def note_pairs(findings: Findings, runners: Iterable[Observed], now: float) -> None:
    pairs = findings.pairs
    if pairs and now - pairs[-1].at < PAIRS_APART:
        return
    for it in runners:
        if it.halves and it.phase == "busy":
            work = it.workload
            pairs.append(PairSample(now, work.pool_id, work.id, work.allocation, it.halves))
    while pairs and (len(pairs) > PAIRS_KEPT or now - pairs[0].at > REMEMBERED):
        pairs.popleft()
