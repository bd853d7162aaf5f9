from typing import get_args

import trio
from hypothesis import given
from hypothesis import strategies as st

from actors.model.platform import Platform
from actors.model.runner import MOVES, Allocation, Folders, Runner, RunnerState
from actors.pool.roster import FREE, Roster

LINUX = Platform("linux", "x64")


@given(st.lists(st.tuples(st.integers(0, 2), st.sampled_from(get_args(RunnerState))), max_size=30))
def test_only_the_tables_moves_happen_and_the_counts_follow(moves):
    async def play():
        roster = Roster()
        tracks = [
            roster.add(Runner(id, id, "p", "h", "i", LINUX, "", Allocation(), Folders(), 0, 0))
            for id in "abc"
        ]
        for number, state in moves:
            before = tracks[number].runner.state
            roster.move(tracks[number], state)
            assert tracks[number].runner.state == (state if state in MOVES[before] else before)
            states = [it.runner.state for it in tracks]
            assert roster.census.free[LINUX] == sum(it in FREE for it in states)
            assert roster.census.occupied == sum(it in ("busy", "draining") for it in states)

    trio.run(play)
