import pytest
import trio

from zoomies.web.turns import REST, in_turn


async def test_pages_that_ask_together_are_drawn_a_rest_apart(autojump_clock):
    drawn = []

    async def redraw():
        async with in_turn():
            drawn.append(trio.current_time())
            await trio.sleep(1)

    async with trio.open_nursery() as nursery:
        for _ in range(3):
            nursery.start_soon(redraw)
    assert drawn == pytest.approx([REST, 1 + 2 * REST, 2 + 3 * REST])


async def test_a_page_that_someone_asks_for_does_not_wait_for_a_redraw(owner, nursery):
    redrawn = trio.Event()

    async def redraw():
        (await owner.http.get("/hosts", headers={"X-Redraw": "1"})).raise_for_status()
        redrawn.set()

    async with in_turn():
        nursery.start_soon(redraw)
        await trio.sleep(5 * REST)
        assert (await owner.open("/hosts")).status == 200
        assert not redrawn.is_set()
    await redrawn.wait()
