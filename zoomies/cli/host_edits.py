"""`zoomies hosts edit`."""

from typing import Annotated, Any

import typer

from actors.model.errors import Invalid
from actors.model.host import HostSpec, RunnerProfile
from actors.model.schema import patched
from zoomies.cli.client import at, connect
from zoomies.cli.flags import Flags
from zoomies.cli.hosts import HostName, profile
from zoomies.cli.output import AsJson, Confirm, DryRun, print_outcome

PROFILE = {
    "minimum.cpus": "min-cpus",
    "minimum.memory_mb": "min-memory-mb",
    "standard.cpus": "standard-cpus",
    "standard.memory_mb": "standard-memory-mb",
    "standard.burst_max_cpus": "burst-max-cpus",
    "standard.burst_max_memory_mb": "burst-max-memory-mb",
    "tmpfs.disabled": "tmpfs-off",
    "tmpfs.max_mb": "tmpfs-max-mb",
    "tmpfs.work_mb": "tmpfs-work-mb",
    "tmpfs.tmp_mb": "tmpfs-tmp-mb",
    "tmpfs.daemon_mb": "tmpfs-docker-mb",
}
SHORT = {f"runner_profile.{key}": [name] for key, name in PROFILE.items()}
FLAGS = Flags(HostSpec, SHORT | {"priority.override": ["priority"]}, without=["cordoned"])


@FLAGS
def edit(
    host: HostName,
    *,
    clear_profile: Annotated[
        bool, typer.Option("--clear-profile", help="Start from an empty runner profile.")
    ] = False,
    confirm: Confirm = False,
    dry_run: DryRun = False,
    as_json: AsJson = False,
    **typed: Any,
) -> None:
    """Change a host. A value of '' gives a field its default, and labels are replaced."""
    patch, path = FLAGS.fields(typed), at("hosts", host)
    if not (patch or clear_profile):
        raise Invalid("nothing to change: see `zoomies hosts edit --help` for the flags")
    with connect() as api:
        if clear_profile or "runner_profile" in patch:  # The API replaces a profile whole.
            old = {} if clear_profile else api.get(path)["runner_profile"]
            patch["runner_profile"] = patched(RunnerProfile, old, patch.get("runner_profile", {}))
        edited = api.patch(path, patch, confirm=confirm, dry_run=dry_run)
    print_outcome(
        edited,
        as_json,
        f"{edited['name']} {'would have' if dry_run else 'has'} {edited['slots']} slot(s), "
        f"limited by {edited['slots_limited_by']}. Runner profile: {profile(edited) or 'none'}.",
    )
