"""Verbs for tests of routes on the yard."""

import json

from actors.config import routes
from actors.problems import find_problems
from actors.runtime import now


async def route(yard, name="linux", members=("small", "large"), **fields):
    return await yard.edit(routes.create, {"name": name, "members": members} | fields)


def variable(yard, repository=None):
    return json.loads(yard.github.variable("RUNNER_POOLS", repository))


def overwrite(yard, name, value):
    yard.github.scope.variables[name] = yard.github.scope.variables[name] | {"value": value}


def calls(yard, method):
    made = yard.github.calls.items()
    return sum(count for it, count in made if it.startswith(method) and "/variables" in it)


def take(yard, label, count=1):
    """Someone else's runners take the oldest jobs with the label."""
    for _ in range(count):
        runner = yard.github.register(f"vendor-{len(yard.github.runners)}-{now()}", [label])
        yard.github.connect(runner.jit_config)


def backlog(yard, count=25, label="small", **fields):
    """So many queued jobs in one run, behind one that runs, so that the member is not dead."""
    jobs = yard.queue(label, count=count + 1, run_id=1000 + len(yard.github.jobs), **fields)
    take(yard, label)
    return jobs


def problems(yard):
    found = find_problems(yard.fleet.snapshot, yard.fleet.board, now())
    return {it.code: it for it in found if it.code.startswith(("route.", "jobs."))}


def moves(yard):
    kinds = ("route.spill", "route.return", "route.spill_end", "route.move")
    return [
        (it.kind, it.details["from"], it.details["to"]) for it in yard.events if it.kind in kinds
    ]
