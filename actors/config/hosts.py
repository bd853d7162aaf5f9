"""Edits to hosts: joining, an operator's changes, and what agents report."""

from collections.abc import Collection, Mapping
from typing import Any

from actors.config.draft import Draft, differences
from actors.config.stranding import refuse_stranding
from actors.model.errors import Conflict, Denied, Invalid, NotFound
from actors.model.fleet_file import MOST_HOSTS as MOST_HOSTS
from actors.model.frames import PROTOCOL, Joined, JoinRequest
from actors.model.host import Host, HostSpec, Machine
from actors.model.schema import patched, validate
from actors.model.snapshot import named
from actors.model.tokens import JoinToken, JoinTokenSpec, digest, mint
from actors.model.units import format_cpus, format_memory, hundredths
from actors.sizing.recommendation import MOST_CAPACITY
from actors.sizing.shape import allocatable_of

TYPED_FIGURES = ("capacity", "reserve_cpus", "reserve_memory_mb", "reserve_disk_mb")


def create_join_token(draft: Draft, fields: Mapping[str, Any]) -> tuple[JoinToken, str]:
    """Also returns the token itself, which nothing keeps."""
    spec, secret = validate(JoinTokenSpec, patched(JoinTokenSpec, {}, fields)), mint("zoojoin")
    token = JoinToken.model_construct(
        **dict(spec),
        id=draft.new_id("join"),
        token_hash=digest(secret),
        expires_at=draft.now + spec.ttl,
    )
    draft.put(token)
    draft.audit("join_token.create", token.id)
    return token, secret


def delete_join_token(draft: Draft, id: str) -> None:
    if not (token := draft.snapshot.join_tokens.get(id)):
        raise NotFound(f"there is no join token {id!r}")
    draft.delete(token)
    draft.audit("join_token.delete", id)


def join(draft: Draft, request: JoinRequest) -> Joined:
    token = _redeemable(draft, request.token)
    if request.protocol != PROTOCOL:
        raise Conflict(
            "host.incompatible",
            f"the agent speaks protocol {request.protocol} and the controller {PROTOCOL}; "
            "install the controller's release on this machine",
        )
    old = named(draft.snapshot.hosts.values(), request.name)
    if request.same_host:
        old = draft.snapshot.hosts_by_token.get(digest(request.agent_token), old)
    if old and old.token_hash != digest(request.agent_token):
        raise Conflict(
            "host.name_taken",
            f"a host named {old.name} has joined already; choose another name, or delete that host",
            "name",
        )
    secret, capacity = mint("zooagent"), token.capacity or request.capacity
    fields: dict[str, Any] = {"labels": (old.labels if old else {}) | request.labels | token.labels}
    if capacity:
        fields["capacity"] = capacity
    if old:
        host = _edited(old.model_copy(update={"machine": request.machine}), fields)
    else:
        host = new_host(draft, fields | {"name": request.name}, request.machine)
    host = host.model_copy(update={"token_hash": digest(secret), "throttle_cleared_at": draft.now})
    draft.put(host, token.model_copy(update={"used_by": host.id}))
    draft.audit("host.rejoin" if old else "host.join", host.name, host_id=host.id, token=token.id)
    return Joined(host_id=host.id, name=host.name, agent_token=secret)


def _redeemable(draft: Draft, secret: str) -> JoinToken:
    secret = secret.partition(".")[0]  # The rest is a pin, which is for the agent.
    hashed, fix = digest(secret), "make another with `zoomies hosts join-token create`"
    token = next(
        (it for it in draft.snapshot.join_tokens.values() if it.token_hash == hashed), None
    )
    if not token:
        raise Denied(f"the controller does not know this join token; check it, or {fix}")
    if token.used_by:
        raise Denied(f"this join token has been used already; {fix}")
    if token.expires_at <= draft.now:
        raise Denied(f"this join token has expired; {fix}")
    return token


def new_host(
    draft: Draft, fields: Mapping[str, Any], machine: Machine, embedded: bool = False
) -> Host:
    """Builds a host, and does not yet put it."""
    if len(draft.snapshot.hosts) >= MOST_HOSTS:
        raise Conflict("limit", f"a controller holds at most {MOST_HOSTS} hosts; delete one first")
    blank = Host.model_construct(
        id=draft.new_id("host"),
        name="",
        machine=machine,
        embedded=embedded,
        capacity=default_capacity(machine),
        joined_at=draft.now,
    )
    return _edited(blank, fields)


def default_capacity(machine: Machine) -> int:
    return min(max(int(machine.cpus // 2), 1), MOST_CAPACITY)


def embed(draft: Draft, name: str, machine: Machine, others: Collection[str] = ()) -> Host:
    """Enrols the controller's own machine, with what the `agent` settings say about it.

    `others` are the ids of other controllers' machines.
    """
    settings, hosts = draft.snapshot.settings.agent, draft.snapshot.hosts.values()
    old = next((it for it in hosts if it.embedded and it.id not in others), None)
    said = settings.model_dump(include={"name", "capacity", "labels"})
    was = old.enrolled_with if old else {}
    # An operator's later edit stands until the setting itself changes.
    fields = {key: it for key, it in said.items() if it and it != was.get(key)}
    if "labels" in fields and old:
        fields["labels"] = old.labels | settings.labels
    if "name" in fields or not old:
        twin = named(hosts, name)
        fields["name"] = f"{name[:53]}-controller" if twin and twin is not old else name
    if old:
        host, _ = revise(draft, old.model_copy(update={"machine": machine}), fields)
    else:
        host = new_host(draft, fields, machine, embedded=True)
        draft.audit("host.join", host.name, host_id=host.id)
    host = host.model_copy(update={"enrolled_with": said})
    draft.put(host)
    return host


def edit(draft: Draft, name: str, patch: Mapping[str, Any], confirm: bool = False) -> Host:
    before = draft.snapshot
    old = before.host(name)
    host, changes = revise(draft, old, patch)
    if changes:
        draft.put(host)
        if not confirm:
            refuse_stranding(before, draft.snapshot)
    return host


def revise(
    draft: Draft, old: Host, patch: Mapping[str, Any]
) -> tuple[Host, dict[str, list[object]]]:
    """Checks and audits an edit. The caller puts the host, so that many can go in at once."""
    host = _edited(old, patch)
    if host == old:
        return old, {}
    changes = differences(HostSpec, old, host)
    if "name" in changes and named(draft.snapshot.hosts.values(), host.name) not in (None, old):
        raise Conflict("host.name_taken", f"there is already a host named {host.name}", "name")
    if any(figure in changes for figure in TYPED_FIGURES):
        host = host.model_copy(update={"throttle_cleared_at": draft.now})
    cordon = "host.cordon" if host.cordoned else "host.uncordon"
    draft.audit(cordon if list(changes) == ["cordoned"] else "host.edit", host.name, **changes)
    return host, changes


def _edited(old: Host, patch: Mapping[str, Any]) -> Host:
    current = old.model_dump(include=set(HostSpec.model_fields))
    if "runner_profile" in patch:  # A profile is replaced whole, so that `{}` clears it.
        del current["runner_profile"]
    if "auto_adjust" not in patch and any(patch.get(figure) for figure in TYPED_FIGURES):
        current["auto_adjust"] = False
    fields = {"capacity": default_capacity(old.machine)} | patched(HostSpec, current, patch)
    host = old.model_copy(update=dict(validate(HostSpec, fields)))
    _check_reserves(old, host)
    if host.runner_profile != old.runner_profile:
        _check_profile(host)
    return host


def _check_reserves(old: Host, host: Host) -> None:
    machine = host.machine
    for field, whole, unit in (
        ("reserve_cpus", machine.cpus, "CPUs"),
        ("reserve_memory_mb", machine.memory_mb, "MB"),
        ("reserve_disk_mb", machine.disk_total_mb, "MB"),
    ):
        reserve = getattr(host, field)
        if reserve and reserve != getattr(old, field):
            if not whole:
                raise Invalid(f"{host.name} has not reported that figure", field)
            if reserve >= whole:
                raise Invalid(f"would leave nothing of {host.name}'s {whole:.10g} {unit}", field)


def _check_profile(host: Host) -> None:
    cpus, memory_mb = allocatable_of(host)
    for tier in ("minimum", "standard"):
        size, place = getattr(host.runner_profile, tier), f"runner_profile.{tier}"
        if hundredths(size.cpus) > cpus:
            raise Invalid(f"{host.name} can allocate only {format_cpus(cpus)}", f"{place}.cpus")
        if size.memory_mb > memory_mb:
            has = format_memory(memory_mb)
            raise Invalid(f"{host.name} can allocate only {has}", f"{place}.memory_mb")


def measured(draft: Draft, host_id: str, machine: Machine) -> None:
    if (host := draft.snapshot.hosts.get(host_id)) and host.machine != machine:
        draft.put(host.model_copy(update={"machine": machine}))


def delete(draft: Draft, name: str, force: bool = False) -> None:
    host = draft.snapshot.host(name)
    if host.embedded and draft.snapshot.settings.agent.embedded and not force:
        raise Conflict(
            "host.embedded",
            f"{host.name} is the controller's own machine, and would join again; cordon it, "
            "or restart the controller with --no-agent and then delete it",
        )
    committed = draft.board.committed.get(host.id)
    if committed and committed.runners and not force:
        raise Conflict(
            "host.has_runners",
            f"{host.name} still has {committed.runners} runner(s); drain it first, "
            "or force the deletion if the machine is gone for good",
        )
    draft.delete(host)
    draft.audit("host.delete", host.name, force=force)
