"""`zoomies doctor`."""

import os
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import asdict
from importlib.metadata import version
from pathlib import Path
from typing import Annotated, Any

import typer

from actors.model.checkup import Check
from actors.model.errors import Refused
from zoomies.cli.client import at, connect
from zoomies.cli.output import AsJson, plain, print_json, print_table, say
from zoomies.install.places import system_path
from zoomies.private_files import explained
from zoomies.state_folder import default_state_dir


def doctor(
    host: Annotated[
        str | None, typer.Option(help="Ask this host, through the controller, instead.")
    ] = None,
    state_dir: Annotated[Path | None, typer.Option(help="The agent's.")] = None,
    as_json: AsJson = False,
) -> None:
    """Check how this machine suits running jobs. It changes nothing, and exits 1 on an error."""
    checks: list[dict[str, Any]]
    if host:
        with connect() as api:
            checks = api.post(at("hosts", host, "health-check"))["checks"]
    else:
        with explained("run this with sudo, or give another --state-dir"):
            checks = [asdict(it) for it in _examine((state_dir or default_state_dir()).absolute())]
    if as_json:
        print_json(checks)
    else:
        print_table(checks, {"check": "name", "outcome": "outcome", "detail": "detail"})
        if fixes := [f"  {plain(it['name'])}: {plain(it['fix'])}" for it in checks if it["fix"]]:
            say("\n".join(["", "To fix:", *fixes]))
    if any(it["outcome"] == "error" for it in checks):
        raise typer.Exit(1)


def _examine(state_dir: Path) -> Iterator[Check]:
    import trio

    from zoomies.agent.checks import run_checks
    from zoomies.agent.identity import read_identity
    from zoomies.agent.program import agent_settings
    from zoomies.agent.services import find_init_system
    from zoomies.agent.services.service import Service
    from zoomies.agent.site import LocalSite, open_site
    from zoomies.agent.updates.upgrade import controllers_offer
    from zoomies.environment import settings_from

    identity = read_identity(state_dir)
    settings = agent_settings(identity.settings if identity else {}, settings_from(os.environ))
    if identity:
        try:
            theirs, ours = controllers_offer(identity).version, version("zoomies")
            detail = f"{identity.route.url} runs {theirs}, and this machine {ours}"
            if theirs == ours:
                yield Check("controller", "ok", detail)
            else:
                yield Check("controller", "warning", detail, "run `sudo zoomies upgrade`")
        except Refused as failure:
            yield Check("controller", "error", failure.message)
    if identity and identity.service and (system := find_init_system()):
        if system.running(service := Service("agent", state_dir)):
            yield Check("service", "ok", f"{service.name} is running")
        else:
            fix = f"see {system.log_hint(service)}"
            yield Check("service", "error", f"{service.name} is not running", fix)

    async def probe() -> LocalSite:
        async with open_site(settings, state_dir, "doctor") as site:
            return site

    site = trio.run(probe)
    for backend in site.machine.backends:
        yield Check(f"backend.{backend}", "ok", "it is offered")
    for backend, cause in site.machine.unavailable.items():
        yield Check(f"backend.{backend}", "skipped" if site.machine.backends else "warning", cause)
    yield from run_checks(site.work_dir, site.local_daemon, _agent_process(state_dir))


def _agent_process(state_dir: Path) -> str:
    """The agent, or the controller with one inside it. With neither running, this process."""
    for program in ("agent", "controller"):
        with suppress(FileNotFoundError), (state_dir / f"{program}.lock").open() as lock:
            if (pid := lock.read(20)).isdigit() and system_path(f"/proc/{pid}").exists():
                return pid
    return "self"
