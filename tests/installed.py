"""What tests of an installation ask of a yard."""

from actors.config import installations
from actors.problems import find_problems
from actors.runtime import now

JIT = "POST /orgs/{org}/actions/runners/generate-jitconfig"


def problems(yard):
    return {
        it.code: it.message for it in find_problems(yard.fleet.snapshot, yard.fleet.board, now())
    }


def status(yard):
    return yard.fleet.board.installations[yard.installation.id]


async def reinstall(yard, **patch):
    await yard.edit(installations.edit, yard.installation.id, patch)


async def as_app(yard, **patch):
    keys = yard.github.keys
    await reinstall(yard, **{"app_id": keys.app_id, "private_key": keys.private_key} | patch)


async def intercept(yard, meddle):
    """Restarts the controller with `meddle(request)` in its way. None lets a request through."""

    async def send(request):
        return await meddle(request) or await yard.github.send(request)

    yard.bed.call_github = send
    await yard.restart()
    await yard.wait()
