"""A route with its members' load, its spills, and its variables."""

from dataclasses import asdict

from actors.model.route import (
    Ending,
    Load,
    Reading,
    Route,
    RouteSpec,
    RouteState,
    RouteStatus,
    Verdict,
    runs_on,
)
from actors.model.schema import Label, Spec
from actors.model.snapshot import Snapshot
from actors.model.views import Board
from actors.route.account import accounts
from actors.route.outlook import Phase, outlook, phase
from zoomies.api.views.common import Moment, name_in
from zoomies.api.views.fleet import ProblemView


class PinRequest(Spec):
    member: Label
    """The member to hold the route on."""


class MemberView(Spec):
    label: str
    current: bool
    pool: str | None
    """Ours that serves it. With none, its runners are someone else's."""
    queued: int
    running: int
    waited: int
    oldest_queued_at: Moment | None
    started_at: Moment | None
    """When it last started a job."""
    dead_since: Moment | None


class SpillView(Spec):
    origin: str
    target: str
    since: Moment
    running: int
    """What the origin ran when it began."""
    ended_at: Moment | None
    ending: Ending | None
    jobs: int
    """That ran on the target, with those that were rescued."""
    rescued: int
    minutes: float
    extra_cpu_minutes: float | None
    """Unknown unless the size of both members is known."""
    oldest_wait_before_s: float
    oldest_wait_after_s: float | None
    """When it ended, or else now."""


class VariableView(Spec):
    variable: str
    repository: str
    """Empty for a variable of the installation's own target."""
    routes: list[str]
    verdict: Verdict
    at: Moment
    holds: str | None
    """What was read, before any write."""
    should_hold: str | None
    error: str


class RouteView(RouteSpec):
    id: str
    installation_target: str | None
    runs_on: str
    """What a workflow writes to ask for the route."""
    current: str
    state: Phase
    pinned: str | None
    load_known: bool
    load: list[MemberView]
    outlook: str
    """What would change it."""
    rescuing: int
    """Waited jobs of the origin that the target's pool is asked to start runners for."""
    spill: SpillView | None
    past_spills: list[SpillView]
    """Newest first."""
    variables: list[VariableView]
    problems: list[ProblemView]


class RoutesCheck(Spec):
    ok: bool
    variables: list[VariableView]
    problems: list[ProblemView]


def variable_view(reading: Reading) -> VariableView:
    return VariableView(**asdict(reading))


def route_view(
    route: Route, snapshot: Snapshot, board: Board, problems: list[ProblemView], now: float
) -> RouteView:
    status = board.routes.get(route.id)
    if not status or tuple(status.loads) != route.members:  # Its actor has yet to hear of it.
        fresh = RouteState(id=route.id, current=route.members[0])
        status = RouteStatus(status.state if status else fresh, unknown_since=now)
    state = status.state
    spills = [
        SpillView(**it.model_dump(include=set(SpillView.model_fields)) | asdict(account))
        for it, account in accounts(status, now)
    ]
    members = [
        MemberView(
            label=label,
            current=label == state.current,
            pool=next((it.name for it in snapshot.pools_for(route, label)), None),
            dead_since=state.dead.get(label),
            **status.loads.get(label, Load())._asdict(),
        )
        for label in route.members
    ]
    return RouteView.model_construct(
        **{key: getattr(route, key) for key in RouteSpec.model_fields},
        id=route.id,
        installation_target=name_in(snapshot.installations, route.installation),
        runs_on=runs_on(route),
        current=state.current,
        state=phase(route, state),
        pinned=route.pinned or None,
        load_known=status.unknown_since is None,
        load=members,
        outlook=outlook(route, status, now),
        rescuing=status.rescuing,
        spill=spills[0] if state.spill else None,
        past_spills=spills[bool(state.spill) :],
        variables=list(map(variable_view, board.variables.get(route.id, {}).values())),
        problems=problems,
    )
