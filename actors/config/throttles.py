"""An operator's word that a host's throttle has served its purpose."""

from actors.config.draft import Draft
from actors.model.host import Host


def clear(draft: Draft, name: str) -> Host:
    """The host's actor lifts it on seeing the new time. Fresh pressure throttles the host again."""
    host = draft.snapshot.host(name).model_copy(update={"throttle_cleared_at": draft.now})
    draft.put(host)
    draft.audit("host.throttle_clear", host.name, host=host.name)
    return host
