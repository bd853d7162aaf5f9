"""Runs every rule. Those that read only the snapshot run once for each snapshot."""

from collections.abc import Iterable

from actors.model.pool import Pool
from actors.model.snapshot import Snapshot
from actors.model.views import Board
from actors.problems import agents, folders, github, hosts, live, measured, pools, routes
from actors.problems.problem import Problem
from actors.sizing.survey import Survey

RANK = {"error": 0, "warning": 1, "info": 2}


class Review:
    """A snapshot's survey, and the problems that need nothing else."""

    _latest: "Review | None" = None

    def __init__(self, snapshot: Snapshot) -> None:
        self.snapshot = snapshot
        active = [it for it in snapshot.pools.values() if it.active]
        self.survey = Survey(snapshot.hosts.values(), snapshot.pools.values(), snapshot.settings)
        self.problems = [
            *hosts.as_configured(self.survey),
            *_of_pools(snapshot, self.survey, active),
        ]

    @classmethod
    def of(cls, snapshot: Snapshot) -> "Review":
        """Pages ask again and again of one snapshot, which never changes."""
        latest = cls._latest
        if latest is None or latest.snapshot is not snapshot:
            latest = cls._latest = cls(snapshot)
        return latest


def find_problems(snapshot: Snapshot, board: Board, now: float) -> list[Problem]:
    """Worst first. An empty board leaves the problems of the configuration."""
    review = Review.of(snapshot)
    return _worst_first(
        [
            *review.problems,
            *hosts.as_observed(snapshot, review.survey, board, now),
            *agents.of_agents(snapshot, board, now),
            *live.of_pools(snapshot, review.survey, board, now),
            *measured.of_measurements(snapshot, review.survey, board, now),
            *live.of_installations(snapshot, board),
            *routes.of_routes(snapshot, board, now),
            *github.as_observed(snapshot, board, now),
            *live.of_controller(snapshot, board, now),
        ]
    )


def pool_warnings(snapshot: Snapshot, pool: Pool) -> list[Problem]:
    """What the pool's settings would raise among these hosts, whether it is saved or not."""
    survey = Survey(snapshot.hosts.values(), [pool], snapshot.settings)
    return _worst_first(_of_pools(snapshot, survey, [pool]))


def _of_pools(snapshot: Snapshot, survey: Survey, some: list[Pool]) -> Iterable[Problem]:
    judge = folders.FolderJudge()
    for pool in some:
        homes = survey.homes(pool)
        yield from pools.of_settings(pool, snapshot, homes)
        yield from pools.of_room(pool, survey, homes)
        yield from judge.problems(pool, homes)


def _worst_first(problems: Iterable[Problem]) -> list[Problem]:
    return sorted(problems, key=lambda it: (RANK[it.severity], it.code, it.subject))
