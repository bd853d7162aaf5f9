import trio

from tests.zoomies.store.records import completed, job, save
from zoomies.sim.store import COMPLETED_KEPT, MemoryStore


async def test_a_crash_loses_only_what_was_not_yet_durable(autojump_clock, nursery):
    store, heard = MemoryStore(delay=2.0), []
    nursery.start_soon(store.run)
    for id in (1, 2):
        store.commit([job(id)], [], lambda _, id=id: heard.append((id, trio.current_time())))
        await trio.sleep(1.5)
    store.crash()
    await save(store, job(3))
    assert heard == [(1, 2.0)]
    assert trio.current_time() == 5.0
    assert await store.open_jobs("ins_1") == [job(1), job(3)]


async def test_a_failed_commit_reaches_neither_the_store_nor_the_hook():
    seen, heard = [], []
    store = MemoryStore(on_commit=seen.extend)
    store.fail_next()
    store.commit([job(1)], [], heard.append)
    store.commit([job(2)], [], heard.append)
    assert [type(it) for it in heard] == [OSError, type(None)]
    assert seen == await store.open_jobs("ins_1") == [job(2)]


async def test_only_the_last_completed_jobs_are_kept():
    store = MemoryStore()
    await save(store, *(completed(id, float(id)) for id in range(COMPLETED_KEPT + 5)))
    kept = await store.completed_jobs(10**6)
    assert (len(kept), kept[0].id) == (COMPLETED_KEPT, 5)
