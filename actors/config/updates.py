"""Updates of agents: where each host stands, asking for one, and the automatic rollout.

An update is done only once the host reports the release, and never because it was accepted.
"""

from collections.abc import Iterator
from typing import Literal, NamedTuple

from actors.config.draft import Draft
from actors.model.errors import Conflict
from actors.model.host import Host
from actors.model.snapshot import Snapshot
from actors.model.update import Attempt, Updater, is_behind, release_of
from actors.model.views import Board

ANSWER_WITHIN = 90 * 60.0
DONE_SHOWN = 3600.0
LOOK_AGAIN = 30.0  # For a host that is behind and silent, whose return changes no document.

State = Literal[
    "current", "updated", "embedded", "available", "off", "updating", "failed", "unavailable",
    "by_command", "guidance",
]  # fmt: skip
NEVER = {
    "not_linux": "it is not Linux",
    "no_systemd": "systemd does not run its agent",
    "container": "its agent runs in a container",
}


class Standing(NamedTuple):
    state: State
    sentence: str
    refusal: str | None = "update.host_cannot_update"  # None while a request would be taken.


def standing(host: Host, snapshot: Snapshot, board: Board, now: float) -> Standing:
    release, attempt = snapshot.release, host.update_attempt
    if host.embedded:
        return Standing("embedded", "This agent is updated with the controller.")
    if attempt and attempt.state == "asked":
        return Standing("updating", f"Updating to {attempt.version}.", "update.in_progress")
    status = board.hosts.get(host.id)
    incompatible = bool(status and status.health == "incompatible")
    if _matches(host.machine.version, release) and not incompatible:
        if attempt and attempt.state == "done" and now < attempt.asked_at + DONE_SHOWN:
            return Standing("updated", f"Updated to {release}.")
        return Standing("current", "It runs the controller's release.")
    offer = _offer(host, snapshot, incompatible)
    if attempt and has_failed(host, release):
        cause = "failed" if attempt.error else "got no answer within 90 minutes"
        return Standing("failed", f"The update to {attempt.version} {cause}.", offer.refusal)
    return offer


def has_failed(host: Host, release: str) -> bool:
    """A failure stops mattering once either end has moved to another release."""
    attempt = host.update_attempt
    failed = attempt and attempt.state == "failed" and attempt.version == release
    return bool(failed) and is_behind(host.machine.version, release)


def _matches(version: str, release: str) -> bool:
    return version == release or release_of(version) == (release_of(release) or ())


def _offer(host: Host, snapshot: Snapshot, incompatible: bool) -> Standing:
    version, release = host.machine.version, snapshot.release
    if not release_of(release):
        sentence = f"The controller's build, {release}, is no release: install a release on it."
        return Standing("guidance", sentence, "update.not_a_release")
    if is_behind(release, version):
        sentence = f"The agent, {version}, is newer than the controller: upgrade that first."
        return Standing("guidance", sentence)
    if incompatible:
        return Standing("by_command", "Its agent speaks another protocol than the controller.")
    if host.updater and (never := NEVER.get(host.updater.means)):
        return Standing("by_command", f"The update helper cannot run on this host: {never}.")
    if not release_of(version):
        build = version or "unknown"
        return Standing("unavailable", f"Its build, {build}, cannot be ordered against a release.")
    if not host.updater or host.updater.means != "helper":
        return Standing(
            "unavailable",
            "The agent does not offer to update itself: "
            "run `sudo zoomies updates helper install` on the host.",
        )
    if snapshot.settings.updates.mode == "off":
        sentence = "Updating is off: set updates.mode to manual or auto."
        return Standing("off", sentence, "update.mode_off")
    return Standing("available", f"It runs {version}, and can be updated to {release}.", None)


def request(draft: Draft, name: str) -> Host:
    snapshot, host = draft.snapshot, draft.snapshot.host(name)
    if snapshot.settings.updates.mode == "off":
        raise Conflict("update.mode_off", "updating is off: set updates.mode to manual or auto")
    stands = standing(host, snapshot, draft.board, draft.now)
    if stands.refusal:
        raise Conflict(stands.refusal, f"{host.name} is not updated now. {stands.sentence}")
    id = f"{draft.random.getrandbits(64):016x}"
    attempt = Attempt(id=id, version=snapshot.release, asked_at=draft.now)
    draft.put(host.model_copy(update={"update_attempt": attempt}))
    draft.audit("host.update", host.name, version=attempt.version, was=host.machine.version)
    return host


def heard(draft: Draft, host_id: str, updater: Updater | None) -> None:
    if (host := draft.snapshot.hosts.get(host_id)) and host.updater != updater:
        draft.put(host.model_copy(update={"updater": updater}))


def keep(draft: Draft) -> Iterator[float]:
    """Settles attempts and moves the rollout on. Yields when to look again."""
    for host in [it for it in draft.snapshot.hosts.values() if it.update_attempt]:
        _settle(draft, host)
    if draft.snapshot.settings.updates.mode == "auto":
        yield from _roll_out(draft)
    for host in draft.snapshot.hosts.values():
        if (attempt := host.update_attempt) and attempt.state == "asked":
            yield attempt.asked_at + ANSWER_WITHIN


def _settle(draft: Draft, host: Host) -> None:
    attempt, updater = host.update_attempt, host.updater
    assert attempt
    # Even after it was done: a new agent can report once, and still be rolled back.
    if updater and updater.failed == attempt.id:
        outcome = {"state": "failed", "error": updater.error or "the helper gave no reason"}
    elif attempt.state != "asked":
        return
    elif release_of(host.machine.version) and not is_behind(host.machine.version, attempt.version):
        outcome = {"state": "done"}
    elif draft.now >= attempt.asked_at + ANSWER_WITHIN:
        outcome = {"state": "failed"}
    else:
        return
    if (settled := attempt.model_copy(update=outcome)) != attempt:
        draft.put(host.model_copy(update={"update_attempt": settled}))
        kind = "host.updated" if settled.state == "done" else "host.update_failed"
        draft.audit(kind, host.name, version=attempt.version)


def _roll_out(draft: Draft) -> Iterator[float]:
    """One host at a time, and none while a failure stands."""
    snapshot, waiting = draft.snapshot, []
    for host in snapshot.hosts.values():
        if host.updater or host.update_attempt:
            state = standing(host, snapshot, draft.board, draft.now).state
            if state in ("updating", "failed"):
                return
            waiting += [host] if state == "available" else []
    for host in sorted(waiting, key=lambda it: it.name):
        if (status := draft.board.hosts.get(host.id)) and status.health == "healthy":
            request(draft, host.id)
            return
    if waiting:
        yield draft.now + LOOK_AGAIN
