"""Trading a join token for a credential. All that can fail here is tried before it is spent."""

import os
from collections.abc import Mapping
from pathlib import Path

import trio

from actors.model.frames import JoinRequest
from actors.model.schema import validate
from transport.engine.terms import proxies
from transport.link.client import join
from zoomies.agent.identity import Identity, machine_name, write_identity
from zoomies.agent.program import agent_settings
from zoomies.agent.site import probe_machine
from zoomies.install.places import on_windows
from zoomies.install.route import Route
from zoomies.private_files import check_room

INHERITED = ("DOCKER_HOST", "SSL_CERT_FILE", "PIP_INDEX_URL", "PIP_CERT")
HELD_BY_CONTROLLER = ("agent.capacity", "agent.labels")  # An operator may change them there.


async def join_fleet(
    route: Route,
    token: str,
    state_dir: Path,
    old: Identity | None,
    typed: Mapping[str, object],
    environment: Mapping[str, object],
    service: bool = False,
) -> Identity:
    """An earlier join to the same controller lends its name, its settings and its credential."""
    old = old if old and _same_controller(old.route, route) else None
    kept: dict[str, object] = {"agent.backend": "process"} if on_windows() else {}
    kept |= old.settings if old else {}
    variables = old.variables if old else {}
    if service:
        kept |= {key: it for key, it in environment.items() if key.startswith("agent.")}
        variables = variables | proxies(os.environ)
        variables |= {it: os.environ[it] for it in INHERITED if it in os.environ}
    kept |= typed
    settings = agent_settings(
        kept, {key: it for key, it in environment.items() if key not in typed}
    )
    asked = {
        "token": token.strip(),
        "name": settings.name or (old.name if old else machine_name()),
        "machine": await probe_machine(settings, state_dir),
        "capacity": settings.capacity,
        "labels": settings.labels,
        "agent_token": old.agent_token if old else "",
    }
    if old and settings.name in ("", old.name, old.settings.get("agent.name")):
        asked["same_host"] = True
    request = validate(JoinRequest, asked)
    check_room(state_dir)
    await trio.to_thread.run_sync(route.fetch, "/healthz")  # It words a failure of trust.
    with route.opened() as url:
        joined = await join(url, request, route.tls())
    kept = {key: it for key, it in kept.items() if key not in HELD_BY_CONTROLLER}
    identity = Identity(
        **dict(joined), route=route, settings=kept, variables=variables, service=service
    )
    write_identity(state_dir, identity)
    return identity


def _same_controller(old: Route, new: Route) -> bool:
    if old.pinned and new.pinned:
        return old.trusted == new.trusted
    return old.url.partition("://")[2] == new.url.partition("://")[2]
