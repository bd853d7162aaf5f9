"""`zoomies pools create` and `zoomies pools edit`."""

from typing import Any

from actors.model.errors import Invalid
from actors.model.pool import PoolSpec, Resources
from zoomies.cli.client import at, connect
from zoomies.cli.flags import Flags
from zoomies.cli.output import AsJson, Confirm, DryRun, print_json, say
from zoomies.cli.pools import PoolName, print_sizing
from zoomies.typed import as_patch

SHORT = {f"resources.{it}": [it.replace("_", "-")] for it in Resources.model_fields} | {
    "min_runners": ["min", "min-runners"],
    "max_runners": ["max", "max-runners"],
    "size_from_profile": ["size-from-host", "size-from-profile"],
    "resources.daemon_share_percent": ["daemon-share"],
    "resources.daemon_cpu_share_percent": ["daemon-cpu-share"],
    "resources.daemon_memory_share_percent": ["daemon-memory-share"],
    "cache.enabled": ["cache"],
    "cpu_burst.mode": ["cpu-burst"],
    "memory_burst.mode": ["memory-burst"],
    "tmpfs.work.enabled": ["tmpfs-work"],
    "tmpfs.work.size_mb": ["tmpfs-work-mb"],
    "tmpfs.tmp.enabled": ["tmpfs-tmp"],
    "tmpfs.tmp.size_mb": ["tmpfs-tmp-mb"],
    "tmpfs.daemon.enabled": ["tmpfs-docker"],
    "tmpfs.daemon.auto": ["tmpfs-docker-auto"],
    "tmpfs.daemon.size_mb": ["tmpfs-docker-mb"],
}
FLAGS = Flags(PoolSpec, SHORT)


@FLAGS
def create(
    *,
    dry_run: DryRun = False,
    as_json: AsJson = False,
    **typed: Any,
) -> None:
    """Create a pool. Only --name is needed."""
    fields = FLAGS.fields(typed)
    with connect() as api:
        pool = api.post("/pools/validate" if dry_run else "/pools", fields)
    _report(pool, "Would create" if dry_run else "Created", as_json)


@FLAGS
def edit(
    pool: PoolName,
    *,
    confirm: Confirm = False,
    dry_run: DryRun = False,
    as_json: AsJson = False,
    **typed: Any,
) -> None:
    """Change a pool. A value of '' gives a field its default, and a list or table is replaced.

    --env adds to the variables that the pool has, and `--env NAME=` removes one.
    """
    if not (patch := FLAGS.fields(typed)):
        raise Invalid("nothing to change: see `zoomies pools edit --help` for the flags")
    if "env" in patch:
        patch["env"] = as_patch(patch["env"])
    path = at("pools", pool)
    with connect() as api:
        if dry_run:
            edited = api.post("/pools/validate", patch, pool=pool, confirm=confirm)
        else:
            edited = api.patch(path, patch, confirm=confirm)
    _report(edited, "Would change" if dry_run else "Changed", as_json)


def _report(pool: dict[str, Any], verb: str, as_json: bool) -> None:
    if as_json:
        print_json(pool)
    else:
        say(
            f"{verb} pool {pool['name']}. Jobs reach it with runs-on: [{', '.join(pool['labels'])}]"
        )
        print_sizing(pool)
