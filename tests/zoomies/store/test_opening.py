import sqlite3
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
from zoomies.store.migrate import HEAD, SCRIPTS
from zoomies.store.opening import DATABASE, KEY
from zoomies.store.tables import metadata


def mode(path):
    return stat.S_IMODE(path.stat().st_mode)


async def refusal(folder):
    with pytest.raises(Conflict) as refused:
        async with open_store(folder):
            pass
    return refused.value.message


@pytest.fixture
async def used(tmp_path):
    async with open_store(tmp_path) as store:
        await save(store, INSTALLATION)
    return tmp_path


async def test_the_folder_and_every_file_are_private(sql, tmp_path):
    await save(sql, job(1))
    modes = {it.name: mode(it) for it in (tmp_path / "state").iterdir()}
    assert mode(tmp_path / "state") == 0o700
    assert {KEY, DATABASE, f"{DATABASE}-wal"} <= modes.keys()
    assert set(modes.values()) == {0o600}


@pytest.mark.parametrize("before", [0o711, 0o755])
async def test_an_existing_folder_can_still_be_passed_through(tmp_path, before):
    tmp_path.chmod(before)
    async with open_store(tmp_path):
        assert mode(tmp_path) == 0o711


async def test_a_second_controller_is_refused_and_the_first_goes_on(sql, tmp_path):
    assert "another controller (process " in await refusal(tmp_path / "state")
    await save(sql, job(1))


async def test_the_migrations_build_exactly_the_tables(sql):
    def differences(connection):
        context = MigrationContext.configure(connection)
        return context.get_current_revision(), compare_metadata(context, metadata)

    assert await sql.listings.read(differences) == (HEAD, [])
    assert ScriptDirectory(str(SCRIPTS)).get_heads() == [HEAD]


async def test_commits_are_synced_to_a_write_ahead_log(sql):
    def pragmas(connection):
        names = ("journal_mode", "synchronous")
        return [connection.exec_driver_sql(f"PRAGMA {it}").scalar() for it in names]

    assert await sql.listings.read(pragmas) == ["wal", 2]


async def test_a_database_from_a_newer_release_is_refused(used):
    with closing(sqlite3.connect(used / DATABASE)) as database, database:
        database.execute("UPDATE alembic_version SET version_num = '9000'")
    assert "newer release" in await refusal(used)


async def test_a_file_that_is_no_database_is_refused_and_kept(tmp_path):
    (tmp_path / DATABASE).write_text("notes\n" * 100)
    assert "not a database" in await refusal(tmp_path)
    assert (tmp_path / DATABASE).read_text() == "notes\n" * 100


async def test_a_file_in_place_of_the_folder_is_refused(tmp_path):
    (tmp_path / "file").touch()
    assert "--state-dir" in await refusal(tmp_path / "file")


async def test_the_epoch_rises_at_each_opening_even_if_the_clock_goes_back(tmp_path, monkeypatch):
    epochs = []
    for clock in (5000.5, 5000.5, 10.0, 9000.0):
        monkeypatch.setattr(time, "time", lambda clock=clock: clock)
        async with open_store(tmp_path) as store:
            epochs.append(store.epoch)
    assert epochs == [5000, 5001, 5002, 9000]


async def test_no_secret_is_in_any_file(sql, tmp_path):
    pool = Pool(id="p", name="p", env={"KEY": "hunter2"})
    await save(sql, INSTALLATION, pool, Setting(id="s", value="hunter2"), job(1, name="in-clear"))
    stored = b"".join(it.read_bytes() for it in (tmp_path / "state").iterdir())
    assert b"in-clear" in stored
    assert b"hunter2" not in stored


async def test_a_missing_key_is_not_replaced_and_works_again_once_back(used):
    (used / KEY).rename(used / "aside")
    assert "is missing" in await refusal(used)
    assert not (used / KEY).exists()
    (used / "aside").rename(used / KEY)
    async with open_store(used) as store:
        assert await store.documents(Installation) == [INSTALLATION]


@pytest.mark.parametrize("content", [b"", b"garbage", Fernet.generate_key()], ids=range(3))
async def test_a_wrong_key_is_refused(used, content):
    (used / KEY).write_bytes(content)
    assert "is not the key" in await refusal(used)


async def test_leaving_finishes_every_commit_even_when_cancelled(tmp_path):
    heard = []
    with trio.CancelScope() as scope:
        async with open_store(tmp_path) as store:
            store.commit([job(1)], [], heard.append)
            scope.cancel()
    store.commit([job(2)], [], heard.append)
    assert [type(it) for it in heard] == [type(None), trio.ClosedResourceError]
    async with open_store(tmp_path) as store:
        assert await store.open_jobs("ins_1") == [job(1)]


DIE_ON_ACKNOWLEDGEMENT = """
import os, pathlib, sys, trio
from tests.zoomies.store.records import job
from zoomies.store import open_store

async def main():
    async with open_store(pathlib.Path(sys.argv[1])) as store:
        assert "alembic" not in sys.modules
        store.commit([job(1)], [], lambda failure: os.kill(os.getpid(), 9))
        await trio.sleep_forever()

trio.run(main)
"""


async def test_an_acknowledged_commit_outlives_a_kill(used, pytestconfig):
    command = [sys.executable, "-c", DIE_ON_ACKNOWLEDGEMENT, used]
    assert subprocess.run(command, cwd=pytestconfig.rootpath).returncode == -9
    async with open_store(used) as store:
        assert await store.open_jobs("ins_1") == [job(1)]
