import pytest
import trio

from zoomies.sim.virtual_time import Leaper, run_virtually


@pytest.mark.parametrize("seed", range(6))
def test_a_leap_passes_no_other_tasks_turn_or_deadline(seed):
    woke = []

    async def sleeper():
        await trio.sleep(5)
        woke.append(trio.current_time())

    async def hurrier(leaper):
        assert not leaper.leap(10)
        await trio.sleep(1)
        assert (leaper.leap(4), leaper.leap(3), trio.current_time()) == (False, True, 4)

    async def main():
        leaper = Leaper()
        async with trio.open_nursery() as nursery:
            nursery.start_soon(hurrier, leaper)
            nursery.start_soon(sleeper)

    run_virtually(main, seed)
    assert woke == [5]
