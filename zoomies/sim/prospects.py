"""Where a job could run if the fleet were empty, by the controller's own matching and sizing."""

from actors.installation.matching import Candidate, Matcher
from actors.model.job import Job
from actors.model.pool import Pool
from actors.model.snapshot import Snapshot
from actors.sizing.survey import Fit, Survey


class Prospects:
    def __init__(self, config: Snapshot) -> None:
        self._installation = next(iter(config.installations.values()))
        self._matcher = Matcher(config, self._installation)
        self._survey = Survey(config.hosts.values(), config.pools.values(), config.settings)

    def pool_for(self, labels: tuple[str, ...]) -> Pool | None:
        return next((it.pool for it in self._candidates(labels)), None)

    def homes(self, labels: tuple[str, ...]) -> list[Fit]:
        """In the pool that the job is demand for."""
        return [fit for it in self._candidates(labels)[:1] for fit in self._fits(it)]

    def is_hopeless(self, labels: tuple[str, ...]) -> bool:
        """GitHub hands a job to any runner that has its labels, whichever pool it was meant for."""
        return not any(map(self._fits, self._candidates(labels)))

    def may_be_stranded(self, labels: tuple[str, ...]) -> bool:
        """GitHub assigns a job to any scale set that carries it, even one with no host."""
        return any(it.pool.scale_set and not self._fits(it) for it in self._candidates(labels))

    def _fits(self, candidate: Candidate) -> list[Fit]:
        fits = self._survey.fits(candidate.pool)
        return [it for it in fits if it.room and candidate.platform.admits(it.kind.shape.platform)]

    def _candidates(self, labels: tuple[str, ...]) -> list[Candidate]:
        installation = self._installation
        repository = f"{installation.target}/any"
        job = Job(0, installation.id, 0, repository, "", "", labels, False, "", "queued", 0.0)
        found = self._matcher.candidates(job)
        return found if isinstance(found, list) else []
