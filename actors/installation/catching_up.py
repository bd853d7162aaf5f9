"""After downtime, has GitHub send again the webhooks that never got through."""

from collections.abc import Iterable

import trio

from actors.installation.desk import Desk
from actors.model.ports.administration import Delivery
from actors.model.ports.github import GitHubError, Rejected
from actors.runtime import now

FIRST_AFTER = 5.0  # The controller has to be listening, and polling finds queued jobs sooner.
EVERY = 900.0
RETRY = 60.0
KEPT = 3 * 86400.0  # By GitHub.
OVERLAP = 120.0  # For a clock that is a little wrong, and a delivery that is listed late.
MOST = 1000  # In one go. Polling has the rest.


def lost(deliveries: Iterable[Delivery]) -> list[Delivery]:
    """The first attempts of those that no attempt got through.

    One whose first attempt is older than the list is left, so a dead address is not tried for ever.
    """
    every = list(deliveries)
    arrived = {it.guid for it in every if it.accepted}
    return [it for it in every if it.first and it.guid not in arrived]


async def catch_up(desk: Desk, since: float) -> None:
    await trio.sleep(FIRST_AFTER)
    while True:
        began, admin, wait = now(), desk.github.admin, EVERY
        try:
            # Newest first: a job's end then arrives before its start, and no runner is made for it.
            for delivery in lost(await admin.deliveries(max(since - OVERLAP, now() - KEPT)))[:MOST]:
                await admin.redeliver(delivery.id)
        except GitHubError as error:
            wait = EVERY if isinstance(error, Rejected) else RETRY
            # An App that has no webhook has no deliveries either.
            if desk.installation.hook_id or not (
                isinstance(error, Rejected) and error.status == 404
            ):
                desk.warn("catching up", f"Lost webhooks could not be sent again. {error}")
        else:
            since = began
            desk.warn("catching up", "")
        await trio.sleep(wait)
