import stat
import subprocess
import sys
import time
from contextlib import closing

import pytest
import trio
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext
from alembic.script import ScriptDirectory
from cryptography.fernet import Fernet

from actors.model.errors import Conflict
from actors.model.installation import Installation
from actors.model.pool import Pool
from actors.model.settings import Setting
from tests.zoomies.store.records import INSTALLATION, job, save
from zoomies.store import open_store
from zoomies.store.database import DATABASE, database_of
from zoomies.store.key import KEY
from zoomies.store.migrate import HEAD, SCRIPTS, upgrade
from zoomies.store.tables import metadata


def mode(path):
    return stat.S_IMODE(path.stat().st_mode)


async def refusal(folder, url=None):
    with pytest.raises(Conflict) as refused:
        async with open_store(folder, url):
            pass
    return refused.value.message


@pytest.fixture
async def used(tmp_path, url):
    async with open_store(tmp_path, url) as store:
        await save(store, INSTALLATION)
    return tmp_path


async def test_the_folder_and_every_file_are_private(sqlite, tmp_path):
    await save(sqlite, job(1))
    modes = {it.name: mode(it) for it in (tmp_path / "state").iterdir()}
    assert mode(tmp_path / "state") == 0o700
    assert {KEY, DATABASE, f"{DATABASE}-wal"} <= modes.keys()
    assert set(modes.values()) == {0o600}


@pytest.mark.parametrize("before", [0o711, 0o755])
async def test_an_existing_folder_can_still_be_passed_through(tmp_path, before):
    tmp_path.chmod(before)
    async with open_store(tmp_path):
        assert mode(tmp_path) == 0o711


async def test_a_second_controller_is_refused_and_the_first_goes_on(sql, tmp_path, url):
    assert "another controller (process " in await refusal(tmp_path / "state", url)
    await save(sql, job(1))


def differences(connection):
    context = MigrationContext.configure(connection)
    return context.get_current_revision(), compare_metadata(context, metadata)


async def test_a_new_database_is_one_that_the_next_migration_can_take(sql):
    assert await sql.listings.read(differences) == (HEAD, [])


def test_the_migrations_build_exactly_the_tables(tmp_path, url):
    with closing(database_of(tmp_path, url)) as database, database.engine.begin() as connection:
        upgrade(connection, HEAD)
        assert differences(connection) == (HEAD, [])
    assert ScriptDirectory(str(SCRIPTS)).get_heads() == [HEAD]


async def test_commits_are_synced_to_a_write_ahead_log(sqlite):
    def pragmas(connection):
        names = ("journal_mode", "synchronous")
        return [connection.exec_driver_sql(f"PRAGMA {it}").scalar() for it in names]

    assert await sqlite.listings.read(pragmas) == ["wal", 2]


async def test_a_database_from_a_newer_release_is_refused(used, url):
    with closing(database_of(used, url)) as database, database.engine.begin() as connection:
        connection.exec_driver_sql("UPDATE alembic_version SET version_num = '9000'")
    assert "newer release" in await refusal(used, url)


async def test_a_file_that_is_no_database_is_refused_and_kept(tmp_path):
    (tmp_path / DATABASE).write_text("notes\n" * 100)
    assert "not a database" in await refusal(tmp_path)
    assert (tmp_path / DATABASE).read_text() == "notes\n" * 100


async def test_a_file_in_place_of_the_folder_is_refused(tmp_path):
    (tmp_path / "file").touch()
    assert "--state-dir" in await refusal(tmp_path / "file")


async def test_the_epoch_rises_at_each_opening_even_if_the_clock_goes_back(
    tmp_path, url, monkeypatch
):
    epochs = []
    for clock in (5000.5, 5000.5, 10.0, 9000.0):
        monkeypatch.setattr(time, "time", lambda clock=clock: clock)
        async with open_store(tmp_path, url) as store:
            epochs.append(store.epoch)
    assert epochs == [5000, 5001, 5002, 9000]


async def test_no_secret_is_in_any_file(sqlite, tmp_path):
    pool = Pool(id="p", name="p", env={"KEY": "hunter2"})
    await save(
        sqlite, INSTALLATION, pool, Setting(id="s", value="hunter2"), job(1, name="in-clear")
    )
    stored = b"".join(it.read_bytes() for it in (tmp_path / "state").iterdir())
    assert b"in-clear" in stored
    assert b"hunter2" not in stored


async def test_a_missing_key_is_not_replaced_and_works_again_once_back(used, url):
    (used / KEY).rename(used / "aside")
    assert "is missing" in await refusal(used, url)
    assert not (used / KEY).exists()
    (used / "aside").rename(used / KEY)
    async with open_store(used, url) as store:
        assert await store.documents(Installation) == [INSTALLATION]


@pytest.mark.parametrize("content", [b"", b"garbage", Fernet.generate_key()], ids=range(3))
async def test_a_wrong_key_is_refused(used, url, content):
    (used / KEY).write_bytes(content)
    assert "is not the key" in await refusal(used, url)


async def test_leaving_finishes_every_commit_even_when_cancelled(tmp_path, url):
    heard = []
    with trio.CancelScope() as scope:
        async with open_store(tmp_path, url) as store:
            store.commit([job(1)], [], heard.append)
            scope.cancel()
    store.commit([job(2)], [], heard.append)
    assert [type(it) for it in heard] == [type(None), trio.ClosedResourceError]
    async with open_store(tmp_path, url) as store:
        assert await store.open_jobs("ins_1") == [job(1)]


DIE_ON_ACKNOWLEDGEMENT = """
import os, pathlib, sys, trio
from tests.zoomies.store.records import job
from zoomies.store import open_store

async def main():
    async with open_store(pathlib.Path(sys.argv[1]), sys.argv[2]) as store:
        assert "alembic" not in sys.modules
        assert ("psycopg" in sys.modules) == bool(sys.argv[2])
        store.commit([job(1)], [], lambda failure: os.kill(os.getpid(), 9))
        await trio.sleep_forever()

trio.run(main)
"""


async def test_an_acknowledged_commit_outlives_a_kill(tmp_path, url, pytestconfig):
    command = [sys.executable, "-c", DIE_ON_ACKNOWLEDGEMENT, tmp_path, url or ""]
    assert subprocess.run(command, cwd=pytestconfig.rootpath).returncode == -9
    async with open_store(tmp_path, url) as store:
        assert await store.open_jobs("ins_1") == [job(1)]
