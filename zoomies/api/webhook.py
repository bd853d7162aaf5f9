"""GitHub's webhooks: one is parsed only if its signature holds, and acknowledged once stored."""

from actors.fleet import Fleet
from actors.model.errors import Denied, Invalid
from actors.model.installation import Installation
from actors.model.job import JobNews
from actors.model.snapshot import Snapshot
from transport.github import webhooks
from zoomies.api.errors import Turned
from zoomies.api.exchange import Exchange, Gate

UNSIGNED = (
    "the signature matches no installation's webhook secret: give GitHub the secret that "
    "`zoomies installations add` was given"
)


class WebhookDoor:
    def __init__(self, fleet: Fleet) -> None:
        self._fleet = fleet
        self._gate = Gate(webhooks.MAX_BODY, places=4096, free_bytes=2 * webhooks.MAX_BODY)

    async def __call__(self, exchange: Exchange) -> None:
        exchange.expect("POST")
        with self._gate:
            signers, news = await self._read(exchange)
            if news:
                owner = _owner(self._fleet.snapshot, signers, news.repository)
                await self._fleet.deliver(owner.id, news)
        if news:
            await exchange.answer(202)
        else:
            await exchange.answer(200, b'{"ignored": "it says nothing of a job"}')

    async def _read(self, exchange: Exchange) -> tuple[list[Installation], JobNews | None]:
        body, signature = await exchange.read(self._gate), exchange.header(b"x-hub-signature-256")
        signers = [
            it
            for it in self._fleet.snapshot.installations.values()
            if webhooks.signed_by(it.webhook_secret.get_secret_value(), body, signature)
        ]
        if not signers:
            raise Denied(UNSIGNED)
        event, kind = exchange.header(b"x-github-event"), exchange.header(b"content-type")
        for installation in signers if event in webhooks.ACCESS_EVENTS else ():
            self._fleet.access_changed(installation.id)  # It may be late, so GitHub is asked.
        try:
            return signers, webhooks.parse(event, body, kind)
        except Invalid as error:
            raise Turned(400, "malformed", error.message) from None


def _owner(snapshot: Snapshot, signers: list[Installation], repository: str) -> Installation:
    """A signer that does not cover the repository can only have the job noted as uncovered."""
    vouched = any(it.covers(repository) for it in signers)
    return (snapshot.owner_of(repository) if vouched else None) or signers[0]
