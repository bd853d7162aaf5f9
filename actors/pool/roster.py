"""A pool's runners: their rows, what else is known of each, and the counts that scaling reads."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any, get_args

from actors.model.platform import Platform
from actors.model.runner import LIVE, MOVES, Runner, RunnerState
from actors.pool.scaling import Census
from actors.runtime import now

FREE: tuple[RunnerState, ...] = ("provisioning", "registering", "idle")


@dataclass(slots=True, eq=False)
class Track:
    """A runner's row, and what is known of it that a restart can learn again."""

    runner: Runner
    asking: bool = False  # An answer about its registration is on its way.
    ask_at: float = 0.0  # When its registration is next to be deleted.
    withdrawn: bool = False  # The installation was asked not to register it after all.
    launched: bool = False  # Its host has been told of it.
    wish: str = "keep"  # What its host was last told.
    took_job: bool = False
    only_refused: bool = False  # All that says it has a job is that GitHub would not let it go.
    job_done: bool = False
    quit_early: bool = False  # It came online and ended at once, with no sign of a job.
    # Who says that a reusable runner has a job now: its agent, and GitHub.
    seen_busy: bool = False
    open_jobs: frozenset[int] = frozenset()

    @property
    def reusable(self) -> bool:
        return self.runner.kind == "reusable"


class Roster:
    def __init__(self) -> None:
        self.tracks: dict[str, Track] = {}
        self.by_name: dict[str, Track] = {}
        self.by_state: dict[RunnerState, dict[str, Track]] = {
            it: {} for it in get_args(RunnerState)
        }
        self.unpaired: set[str] = set()
        self.working: set[str] = set()  # A scale set's runners that have a job.
        self.rescuers: dict[str, Track] = {}  # The free and the unpaired, which the census omits.
        self.leaving: dict[str, None] = {}
        self.unsaved: dict[str, Runner] = {}
        self.released: list[str] = []
        self.last_ending = ""  # Why the last runner went.
        self._free = Counter[Platform]()
        self._placed = 0

    def __iter__(self) -> Iterator[Track]:
        """A copy, so that runners may change on the way."""
        return iter(list(self.tracks.values()))

    def add(self, runner: Runner) -> Track:
        track = self.tracks[runner.id] = self.by_name[runner.name] = Track(runner)
        self.by_state[runner.state][runner.id] = track
        self._count(runner, 1)
        return track

    def move(self, track: Track, state: RunnerState, **changes: Any) -> None:
        """A move that the state table does not have is refused, and the other changes are made."""
        if state in MOVES[track.runner.state]:
            self.amend(track, state=state, changed_at=now(), **changes)
        elif changes := {key: it for key, it in changes.items() if key != "reason"}:
            self.amend(track, **changes)

    def amend(self, track: Track, **changes: Any) -> None:
        old = track.runner
        new = track.runner = self.unsaved[old.id] = replace(old, **changes)
        self._count(old, -1)
        self._count(new, 1)
        if new.state != old.state:
            self.by_state[new.state][new.id] = self.by_state[old.state].pop(old.id)
            if old.state in LIVE and new.state not in LIVE:
                self.last_ending = new.reason
        if old.placed and not new.placed:
            self.released.append(new.id)

    def review(self, track: Track) -> None:
        """Files a runner under what it now is, and forgets one with nothing left to clean up."""
        runner = track.runner
        if runner.kind == "set":
            counted, counts = self.working, track.took_job and not track.job_done
        else:
            counted, counts = self.unpaired, track.took_job and runner.job_id is None
        # One that has just ended still stands for its job, whose webhook may only be late.
        ending = runner.state == "removed" and runner.registered and now() < track.ask_at
        counts = counts and (runner.state in ("busy", "draining") or ending)
        if runner.rescues:
            if counts or runner.state in FREE:
                self.rescuers[runner.id] = track
            else:
                self.rescuers.pop(runner.id, None)
        elif counts:
            counted.add(runner.id)
        else:
            counted.discard(runner.id)
        if runner.state == "draining" and not track.took_job:
            self.leaving[runner.id] = None
        else:
            self.leaving.pop(runner.id, None)
        if not runner.open and runner.id in self.tracks:
            del self.tracks[runner.id]
            del self.by_name[runner.name], self.by_state[runner.state][runner.id]

    @property
    def census(self) -> Census:
        occupied = len(self.by_state["busy"]) + len(self.by_state["draining"])
        return Census(self._free, occupied, len(self.unpaired), self._placed, len(self.leaving))

    @property
    def coming(self) -> int:
        """The runners that stand for one of the pool's own queued jobs, if it has so many."""
        return self._free.total() + len(self.unpaired)

    def _count(self, runner: Runner, step: int) -> None:
        if runner.state in FREE and not runner.rescues:
            self._free[runner.platform] += step
        if runner.placed:
            self._placed += step
