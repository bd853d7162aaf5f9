"""What a pool's runners are made from: their names, labels and launch orders."""

import hashlib
import re

from actors.model.frames import CacheMount, Download, Launch, Workload
from actors.model.installation import Installation
from actors.model.platform import Platform
from actors.model.pool import Pool
from actors.model.ports.github import Registration
from actors.model.runner import Kind, Runner
from actors.model.settings import Settings

MADE_FROM = {
    "labels", "backend", "docker_mode", "run_as_root", "no_default_labels", "installation", "cache",
    "host_selector", "ephemeral", "scale_set", "runner_group", "runner_version",
}  # fmt: skip
MARK = 5  # A runner's name has this much of its installation's id, which no other controller has.


def made_by(installation_id: str, name: str) -> bool:
    mark = re.escape(installation_id[-MARK:])
    return bool(re.fullmatch(f"(?i:zoomies).*-{mark}-[0-9a-z]{{10}}", name))


class Recipe:
    def __init__(self, pool: Pool, installation: Installation, settings: Settings) -> None:
        self._pool = pool
        self._env = tuple(sorted((settings.runners.env | pool.env).items()))
        self._docker_wait = pool.timing("docker_wait", settings)
        self._cache = _cache_mount(pool, installation)
        slug = re.sub(r"[^A-Za-z0-9._]+", "-", pool.name).strip("-.")[:39] or "pool"
        slug = slug if slug.lower().startswith("zoomies") else f"zoomies-{slug}"
        self._prefix = f"{slug}-{installation.id[-MARK:]}"
        self.image = pool.runner_image(settings)
        self.program = pool.runner_version if pool.backend == "process" else None
        made_from = pool.model_dump_json(include=MADE_FROM, exclude_defaults=True)
        self.digest = _digest(repr((made_from, self.image, self._env)))

    def name(self, runner_id: str) -> str:
        """Within the 64 characters that GitHub takes."""
        return f"{self._prefix}-{runner_id.removeprefix('run_')}"

    def kind(self, rescues: tuple[str, ...]) -> Kind:
        """A rescue has labels that the pool's set has not, and is for one job."""
        if rescues:
            return "jit"
        return "set" if self._pool.scale_set else "jit" if self._pool.ephemeral else "reusable"

    def labels(self, platform: Platform, rescues: tuple[str, ...] = ()) -> tuple[str, ...]:
        """GitHub adds no label of its own to a just-in-time runner."""
        own = rescues or self._pool.labels
        every = own if self._pool.no_default_labels else (*own, "self-hosted", *platform)
        return tuple({label.lower(): label for label in reversed(every)}.values())[::-1]

    def launch(self, runner: Runner, made: Registration, download: Download | None) -> Launch:
        pool = self._pool
        workload = Workload(
            runner.id,
            runner.name,
            pool.id,
            runner.installation_id,
            pool.backend,
            runner.allocation,
            runner.folders,
            reusable=runner.kind == "reusable",
        )
        return Launch(
            workload,
            made.jit_config,
            self.image,
            pool.pull_policy,
            self._env,
            pool.run_as_root,
            pool.docker_mode,
            self._docker_wait,
            pool.resources.pids_limit,
            self._cache,
            download,
            enrolment=made.enrolment,
        )


def _cache_mount(pool: Pool, installation: Installation) -> CacheMount | None:
    cache = pool.cache
    if not cache.enabled:
        return None
    key = pool.id
    if cache.scope == "repository":
        key += "-" + _digest((cache.repository or installation.target).lower())
    return CacheMount(cache.source or "zoomies-cache", key, cache.size_limit)


def _digest(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()[:12]
