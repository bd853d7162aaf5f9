"""Backups, restores, copies, key rotation and migrations."""

import shutil
import stat
from contextlib import closing

import pytest
import trio
from sqlalchemy import event

from actors.model.errors import Conflict, Invalid
from actors.model.event import Event
from actors.model.installation import Installation
from tests.zoomies.store.records import INSTALLATION, completed, job, runner, save
from zoomies.cli.main import main
from zoomies.store import key, maintenance, migrate, open_store
from zoomies.store.database import DATABASE, database_of
from zoomies.store.key import KEY

EVENT = Event(1.0, "kind", "subject", {})
NEXT_MIGRATION = """
import sqlalchemy as sa
from alembic import op
revision, down_revision = "9000", {head!r}
def upgrade():
    op.add_column("jobs", sa.Column("later", sa.Text))
    assert {works}
"""


async def fill(store):
    await save(store, INSTALLATION, job(1, name="é\0"), completed(2**62, 5.5), runner("r"), EVENT)


async def check(folder, url):
    """All that `fill` stored is there, and more can be."""
    async with open_store(folder, url) as store:
        assert await store.documents(Installation) == [INSTALLATION]
        assert await store.open_jobs("ins_1") == [job(1, name="é\0")]
        assert await store.completed_jobs(9) == [completed(2**62, 5.5)]
        assert await store.open_runners() == [runner("r")]
        before = (await store.listings.events())[1]
        await save(store, EVENT)
        assert (await store.listings.events())[1] == before + 1 > 1


@pytest.fixture
async def filled(tmp_path, url):
    async with open_store(tmp_path / "state", url) as store:
        await fill(store)
    return tmp_path / "state"


async def test_a_backup_beside_a_writer_is_of_one_moment_and_brings_its_key(sql, tmp_path, url):
    async def write_pairs():
        for id in range(10, 10**6):
            await save(sql, job(id, installation_id="busy"), runner(str(id), pool_id="busy"))

    (tmp_path / "state" / "admin-token").write_text("zoo_1")
    (tmp_path / "state" / "tls-key.pem").write_text("pinned")
    await save(sql, INSTALLATION, job(9, installation_id="busy"), runner("9", pool_id="busy"))
    async with trio.open_nursery() as nursery:
        nursery.start_soon(write_pairs)
        file = await trio.to_thread.run_sync(maintenance.backup, tmp_path / "state", url, None)
        nursery.cancel_scope.cancel()
    assert stat.S_IMODE(file.stat().st_mode) == 0o600
    assert maintenance.restore(tmp_path / "new", None, file, False) is None
    assert (tmp_path / "new" / "admin-token").read_text() == "zoo_1"
    assert (tmp_path / "new" / "tls-key.pem").read_text() == "pinned"
    async with open_store(tmp_path / "new") as store:
        assert await store.documents(Installation) == [INSTALLATION]
        assert len(await store.open_jobs("busy")) == len(await store.open_runners()) > 0


async def test_a_restore_replaces_a_fleet_only_when_forced_and_keeps_it(filled, url):
    file = maintenance.backup(filled, url, None)
    maintenance.rotate_key(filled, url)
    async with open_store(filled, url) as store:
        await save(store, job(7))
        with pytest.raises(Conflict, match="stop it"):
            maintenance.restore(filled, url, file, True)
    with pytest.raises(Conflict, match="--force"):
        maintenance.restore(filled, url, file, False)
    kept = maintenance.restore(filled, url, file, True)
    await check(filled, url)
    maintenance.restore(folder := filled.with_name("kept"), None, kept, False)
    async with open_store(folder) as store:
        assert 7 in [it.id for it in await store.open_jobs("ins_1")]


@pytest.mark.parametrize("url", [None])
async def test_a_damaged_backup_is_refused_and_a_damaged_database_is_replaced(filled, tmp_path):
    file, bad = maintenance.backup(filled, None, None), tmp_path / "bad.tar"
    whole = file.read_bytes()
    for content in (b"", b"junk" * 999, whole[:20_000], whole[:9000] + bytes(9000) + whole[18000:]):
        bad.write_bytes(content)
        with pytest.raises(Invalid, match="damaged"):
            maintenance.restore(filled, None, bad, True)
    await check(filled, None)
    (filled / DATABASE).write_bytes(b"junk" * 999)
    maintenance.restore(filled, None, file, True)
    await check(filled, None)


async def test_a_copy_moves_everything_to_an_empty_postgres(tmp_path, postgres):
    async with open_store(tmp_path) as store:
        await fill(store)
        await save(store, *(job(id, installation_id="other") for id in range(10, 1210)))
    assert maintenance.copy_to_postgres(tmp_path, postgres.url)["jobs"] == 1202
    with pytest.raises(Conflict, match="is on PostgreSQL"):
        maintenance.rotate_key(tmp_path, None)
    with pytest.raises(Conflict, match="is on PostgreSQL"):
        maintenance.backup(tmp_path, None, None)
    await check(tmp_path, postgres.url)
    with pytest.raises(Conflict, match="holds a fleet"):
        maintenance.copy_to_postgres(tmp_path, postgres.url)


async def test_after_a_rotation_only_the_new_key_opens_the_database(filled, url):
    old = (filled / KEY).read_bytes()
    assert maintenance.rotate_key(filled, url) == 1
    assert old not in (filled / KEY).read_bytes()
    await check(filled, url)
    (filled / KEY).write_bytes(old)
    with pytest.raises(Conflict, match="is not the key"):
        await check(filled, url)


@pytest.mark.parametrize("writes", [1, 2])
@pytest.mark.parametrize("written", [False, True])
async def test_a_rotation_may_die_at_any_step(filled, url, monkeypatch, writes, written):
    def write_or_die(path, content):
        calls.append(path)
        if written or len(calls) < writes:
            write(path, content)
        if len(calls) == writes:
            raise SystemExit

    calls, write = [], key.write_durably
    monkeypatch.setattr(key, "write_durably", write_or_die)
    with pytest.raises(SystemExit):
        maintenance.rotate_key(filled, url)
    await check(filled, url)


@pytest.mark.parametrize("works", [True, False])
async def test_a_migration_is_whole_or_undone_and_follows_a_backup(
    filled, url, tmp_path, monkeypatch, works
):
    head, scripts = migrate.HEAD, shutil.copytree(migrate.SCRIPTS, tmp_path / "scripts")
    (scripts / "versions" / "next.py").write_text(NEXT_MIGRATION.format(head=head, works=works))
    with monkeypatch.context() as next_release:
        next_release.setattr(migrate, "SCRIPTS", scripts)
        next_release.setattr(migrate, "HEAD", "9000")
        if works:
            await check(filled, url)
        else:
            with pytest.raises(AssertionError):
                await check(filled, url)
        with closing(database_of(filled, url)) as database, database.engine.connect() as it:
            columns = it.exec_driver_sql("SELECT * FROM jobs").keys()
            assert ("later" in columns, migrate.revision_of(it) != head) == (works, works)
    (backup,) = (filled / "backups").iterdir()
    maintenance.restore(tmp_path / "rolled back", None, backup, False)
    await check(tmp_path / "rolled back", None)


async def test_pruning_lets_commits_through(sql):
    def notice(_connection, _cursor, statement, *_):
        if statement.startswith("DELETE FROM jobs"):
            loop.run_sync_soon(begun.set)

    loop, begun = trio.lowlevel.current_trio_token(), trio.Event()
    await save(sql, *(completed(id, 10.0) for id in range(10, 1510)))
    event.listen(await sql.listings.read(lambda it: it.engine), "before_cursor_execute", notice)
    async with trio.open_nursery() as nursery:
        nursery.start_soon(sql.prune, 50.0, 50.0)
        await begun.wait()
        await save(sql, runner("r"))
        assert await sql.completed_jobs(1)
    assert not await sql.completed_jobs(1)


@pytest.mark.parametrize("url", [None])
def test_the_commands_say_what_they_did_or_why_not(tmp_path, url, postgres, monkeypatch, capsys):
    def run(*words, folder="state"):
        with pytest.raises(SystemExit) as ended:
            main([*map(str, words), "--state-dir", str(tmp_path / folder)])
        return ended.value.code, "".join(capsys.readouterr())

    async def make():
        async with open_store(tmp_path / "state") as store:
            await fill(store)

    monkeypatch.delenv("ZOOMIES_DATABASE_URL", raising=False)
    trio.run(make)
    file = tmp_path / "fleet.tar"
    for (status, said), expected, words in (
        (run("backup", file, folder="nowhere"), 1, "--state-dir"),
        (run("backup", tmp_path / "nowhere" / "a"), 1, "cannot write"),
        (run("backup", file), 0, "keep it private"),
        (run("backup", file), 2, "exists already"),
        (run("restore", file, folder="new"), 0, "Restored"),
        (run("db", "rotate-key", folder="new"), 0, "new key"),
        (run("db", "copy", folder="new"), 2, "--to"),
        (run("db", "copy", "--to", postgres.url, folder="new"), 0, "Copied"),
    ):
        assert status == expected and words in said
    trio.run(check, tmp_path / "new", postgres.url)
