"""Runners and jobs, with the size that each was given when it started."""

from actors.model.frames import CpuState, MemoryOutcome, Observed
from actors.model.job import Fault, Job, JobStatus, Unmatched
from actors.model.runner import Allocation, Folders, Peaks, Runner, RunnerState, Source
from actors.model.schema import Spec
from actors.model.snapshot import Snapshot
from actors.model.views import Board
from actors.problems.explanation import Explanation, explain
from actors.problems.waiting import why_waiting
from zoomies.api.views.common import Moment, cores, name_in


class ElasticView(Spec):
    cpu_state: CpuState
    cpus: float | None
    """Its quota now, with any loan or throttle."""
    lent_cpus: float
    memory_outcome: MemoryOutcome | None
    lent_memory_mb: int
    swap_mb: int
    would_lend_cpus: float
    """What `automatic` would do, where its pool only observes."""
    would_lend_memory_mb: int


class RunnerView(Spec):
    id: str
    name: str
    state: RunnerState
    reason: str
    pool: str | None
    pool_id: str
    host: str | None
    host_id: str
    platform: str
    image: str
    github_id: int | None
    job_id: int | None
    allocated_cpus: float | None
    """The limit on its containers together. Null is no limit."""
    allocated_memory_mb: int | None
    allocation_source: Source
    charged_cpus: float
    charged_memory_mb: int
    sidecar_cpus: float | None
    sidecar_memory_mb: int | None
    folders: Folders
    elastic: ElasticView | None
    """Null until it is measured or throttled, and once it has ended."""
    peak_cpus: float | None
    peak_memory_mb: int | None
    created_at: Moment
    changed_at: Moment


def runner_view(runner: Runner, snapshot: Snapshot, board: Board) -> RunnerView:
    allocation, host = runner.allocation, board.hosts.get(runner.host_id)
    there = (it for it in host.runners if it.workload.id == runner.id) if host else iter(())
    observed = next(there, None) if runner.placed else None
    peaks = (observed and observed.peaks) or Peaks()
    return RunnerView(
        id=runner.id,
        name=runner.name,
        state=runner.state,
        reason=runner.reason,
        pool=name_in(snapshot.pools, runner.pool_id),
        pool_id=runner.pool_id,
        host=name_in(snapshot.hosts, runner.host_id),
        host_id=runner.host_id,
        platform=str(runner.platform),
        image=runner.image,
        github_id=runner.github_id,
        job_id=runner.job_id,
        allocated_cpus=cores(allocation.given.cpus or None),
        allocated_memory_mb=allocation.given.memory_mb or None,
        allocation_source=allocation.source,
        charged_cpus=allocation.cpus / 100,
        charged_memory_mb=allocation.memory_mb,
        sidecar_cpus=cores(allocation.sidecar.cpus or None),
        sidecar_memory_mb=allocation.sidecar.memory_mb or None,
        folders=runner.folders,
        elastic=_elastic_view(observed),
        peak_cpus=cores(peaks.cpus),
        peak_memory_mb=peaks.memory_mb,
        created_at=runner.created_at,
        changed_at=runner.changed_at,
    )


def _elastic_view(observed: Observed | None) -> ElasticView | None:
    if not (observed and (elastic := observed.elastic)):
        return None
    return ElasticView(
        cpu_state=elastic.cpu_state,
        cpus=cores(elastic.cpus or None),
        lent_cpus=observed.lent_cpus / 100,
        memory_outcome=elastic.memory_outcome,
        lent_memory_mb=elastic.lent_memory_mb,
        swap_mb=elastic.swap_mb,
        would_lend_cpus=elastic.would_lend_cpus / 100,
        would_lend_memory_mb=elastic.would_lend_memory_mb,
    )


class RunnerLog(Spec):
    log: str


class ScratchPeaks(Spec):
    work_mb: int | None
    tmp_mb: int | None
    daemon_mb: int | None


class JobView(Spec):
    id: int
    run_id: int
    repository: str
    workflow: str
    name: str
    labels: tuple[str, ...]
    url: str
    status: JobStatus
    conclusion: str | None
    why_waiting: str | None
    unmatched: Unmatched | None
    fault: Fault | None
    explanation: Explanation | None
    """Set where the fleet, and not the workflow, may be why it failed."""
    installation_id: str
    pool: str | None
    pool_id: str | None
    host: str | None
    host_id: str | None
    runner: str | None
    size_class: str | None
    queued_at: Moment
    started_at: Moment | None
    completed_at: Moment | None
    wait_s: float
    duration_s: float | None
    granted_cpus: float | None
    granted_memory_mb: int | None
    granted_source: Source | None
    folders: Folders | None
    peak_cpus: float | None
    peak_memory_mb: int | None
    scratch_peaks: ScratchPeaks


def job_view(job: Job, snapshot: Snapshot, board: Board, now: float) -> JobView:
    given, peaks = (job.allocation or Allocation()).given, job.peaks or Peaks()
    waits, end = job.status in ("waiting", "queued"), job.completed_at or now
    return JobView(
        id=job.id,
        run_id=job.run_id,
        repository=job.repository,
        workflow=job.workflow,
        name=job.name,
        labels=job.labels,
        url=job.url,
        status=job.status,
        conclusion=job.conclusion,
        why_waiting=why_waiting(job, snapshot, board, now) if waits else None,
        unmatched=job.unmatched,
        fault=job.fault,
        explanation=explain(job),
        installation_id=job.installation_id,
        pool=name_in(snapshot.pools, job.pool_id),
        pool_id=job.pool_id,
        host=name_in(snapshot.hosts, job.host_id),
        host_id=job.host_id,
        runner=job.runner_name,
        size_class=job.size_class,
        queued_at=job.queued_at,
        started_at=job.started_at,
        completed_at=job.completed_at,
        wait_s=_between(job.queued_at, job.started_at or end),
        duration_s=_between(job.started_at, end) if job.started_at else None,
        granted_cpus=cores(given.cpus or None),
        granted_memory_mb=given.memory_mb or None,
        granted_source=job.allocation.source if job.allocation else None,
        folders=job.folders,
        peak_cpus=cores(peaks.cpus),
        peak_memory_mb=peaks.memory_mb,
        scratch_peaks=ScratchPeaks(
            work_mb=peaks.work_mb, tmp_mb=peaks.tmp_mb, daemon_mb=peaks.daemon_mb
        ),
    )


def _between(start: float, end: float) -> float:
    return round(max(end - start, 0.0), 3)  # GitHub's times are whole seconds, and ours are not.


class JobStatsView(Spec):
    key: str | None
    count: int
    failures: int
    mean_wait_s: float | None
    max_wait_s: float | None
    mean_duration_s: float | None
    max_duration_s: float | None
    oom_kills: int
    peak_cpus: float | None
    """The most that any of the jobs used."""
    peak_memory_mb: int | None
