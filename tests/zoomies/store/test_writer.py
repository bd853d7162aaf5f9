import sqlite3
from contextlib import closing

import psycopg
import trio
from sqlalchemy import event

from actors.model.event import Event
from tests.zoomies.store.records import job, runner, save
from zoomies.store.database import DATABASE


async def test_one_turn_shares_a_transaction_and_writes_each_row_once(sql, url):
    engine = await sql.listings.read(lambda connection: connection.engine)
    statements, heard = [], []
    event.listen(engine, "before_cursor_execute", lambda *call: statements.append(call[2:4]))

    async def ask(number):
        sql.commit([runner("r", reason=str(number))], [], heard.append)

    async with trio.open_nursery() as nursery:
        for number in range(50):
            nursery.start_soon(ask, number)
    while len(heard) < 50:
        await trio.sleep(0.001)
    assert [text.split()[0] for text, _ in statements] == ["SELECT" if url else "BEGIN", "INSERT"]
    assert statements[1][1].count("r") == 1


async def test_a_bad_commit_writes_nothing_and_fails_no_neighbour(sql):
    heard = []
    unwritable = Event(1.0, "kind", "subject", {"what": object()})
    for put in ([job(1)], [job(2), unwritable], [job(3)], [job(4), job(2**64)], [job(5)]):
        sql.commit(put, [], heard.append)
    assert [it.id for it in await sql.open_jobs("ins_1")] == [1, 3, 5]
    assert [it is None for it in heard] == [True, False, True, False, True]


async def test_a_full_database_fails_commits_until_there_is_room(sqlite):
    sql = sqlite

    async def allow(pages):
        await sql._writer.run(lambda it: it.exec_driver_sql(f"PRAGMA max_page_count={pages}").all())

    heard, big = [], job(2, name="x" * 100_000)
    await save(sql, job(1))
    await allow(1)
    sql.commit([big], [], heard.append)
    assert await sql.open_jobs("ins_1") == [job(1)]
    assert "full" in str(heard[0]) and "full" in sql.trouble
    await allow(10_000)
    assert await sql.open_runners() == []  # It waits for the trouble to end.
    assert not sql.trouble
    await save(sql, big)


async def test_a_callback_that_raises_stops_nothing(sql):
    sql.commit([job(1)], [], lambda failure: 1 / 0)
    await save(sql, job(2))
    assert len(await sql.open_jobs("ins_1")) == 2


async def test_a_listing_does_not_wait_for_a_stuck_writer(sql, tmp_path, url):
    heard = []
    await save(sql, job(1))
    other = psycopg.connect(url) if url else sqlite3.connect(tmp_path / "state" / DATABASE)
    with closing(other):
        other.execute("LOCK jobs IN EXCLUSIVE MODE" if url else "BEGIN IMMEDIATE")
        sql.commit([job(2)], [], heard.append)
        assert await sql.listings.jobs() == ([job(1)], 1)
        assert heard == []
    assert len(await sql.open_jobs("ins_1")) == 2
