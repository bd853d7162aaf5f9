"""A client on the stand-in, with a record of what passed between them."""

import trio

from actors.runtime import now, set_clock
from transport.github.rest import RestGitHub
from zoomies.sim.github import StandInGitHub

START = 1_800_000_000.0


class ObedientPacer:
    """Never holds a call back, except for as long as GitHub said."""

    def __init__(self):
        self.admitted, self.answers, self.until = [], [], 0.0

    async def admit(self, call):
        await trio.sleep(max(0, self.until - now()))
        self.admitted.append(call)

    def done(self, call, answer):
        self.answers.append(answer)
        if answer.limited:
            self.until = now() + answer.retry_after if answer.retry_after else answer.reset or 0


class Pair:
    def __init__(self, *, app=False, target=None, limits=None, **changes):
        set_clock(START)
        self.github = StandInGitHub(limits=limits)
        self.pacer = ObedientPacer()
        self.traffic = []
        self.intercept = lambda request: None
        installation = self.github.installation(app=app, target=target).model_copy(update=changes)
        self.organisation = installation.is_organisation
        self.client = RestGitHub(installation, self.pacer, self.send)

    async def send(self, request):
        response = self.intercept(request) or await self.github.send(request)
        self.traffic.append((request, response))
        return response

    @property
    def statuses(self):
        return [response.status for _, response in self.traffic]
