"""What only a shared database has: an election, a fence, and a password to keep."""

import shutil
from contextlib import closing

import pytest
import trio

from actors.model.errors import Conflict, Invalid
from actors.model.tokens import ApiToken
from tests.daemon import until
from tests.postgres import PASSWORD, free_port
from tests.zoomies.store.records import job, save
from zoomies.standby import take_turns
from zoomies.store import open_store
from zoomies.store.database import Outage, database_of
from zoomies.store.key import KEY

LOCK_HOLDER = "SELECT pg_terminate_backend(pid) FROM pg_locks WHERE locktype = 'advisory'"


async def outcome(store, *put):
    heard = []
    store.commit(put, [], heard.append)
    return (await until(lambda: heard))[0]


def test_one_claim_stands_at_a_time(tmp_path, postgres):
    with closing(database_of(tmp_path, postgres.url)) as second:
        with closing(database_of(tmp_path, postgres.url)) as first:
            assert trio.run(until, first.claim) and first.held
            assert not second.claim() and not second.held
        assert trio.run(until, second.claim) and not first.held


async def test_a_deposed_leader_that_has_not_noticed_cannot_write(tmp_path, postgres, monkeypatch):
    monkeypatch.setattr("zoomies.store.postgres.BEAT", 60)
    monkeypatch.setattr("zoomies.store.postgres.LEASE", 120)
    async with open_store(tmp_path / "a", postgres.url) as old:
        await save(old, job(1))
        shutil.copytree(tmp_path / "a", tmp_path / "b")
        postgres.run(LOCK_HOLDER)
        async with open_store(tmp_path / "b", postgres.url) as new:
            assert old.leading and new.epoch > old.epoch
            assert "another controller leads" in str(await outcome(old, job(2)))
            assert not old.leading
            assert await new.open_jobs("ins_1") == [job(1)]


async def test_a_leader_that_loses_its_lock_stops_reading_and_writing(tmp_path, postgres):
    async with open_store(tmp_path, postgres.url) as store:
        postgres.run(LOCK_HOLDER)
        await until(lambda: not store.leading)
        assert isinstance(await outcome(store, job(1)), Outage)
        with pytest.raises(Outage):
            await store.listings.jobs()


async def test_a_nul_in_a_query_finds_nothing(sql):
    assert await sql.listings.runner("a\0") is None


@pytest.mark.parametrize("missing", [KEY, "admin-token", "tls-key.pem"])
async def test_a_standby_that_could_not_take_over_is_refused_at_once(tmp_path, postgres, missing):
    async with open_store(tmp_path / "a", postgres.url) as leader:
        await save(leader, ApiToken(id="t", name="admin", token_hash="ab", created_at=1.0))
        (tmp_path / "a" / "admin-token").touch()
        shutil.copytree(tmp_path / "a", tmp_path / "b", ignore=shutil.ignore_patterns(missing))
        refusal = pytest.RaisesExc(Conflict, match=f"{missing} is missing")
        with pytest.RaisesGroup(refusal, allow_unwrapped=True, flatten_subgroups=True):
            await take_turns(tmp_path / "b", postgres.url, {"server.bind": "127.0.0.1:0"}, None)


async def test_no_refusal_repeats_the_password(tmp_path, postgres):
    here = f"127.0.0.1:{postgres.port}"
    for url, kind, cause in (
        (f"postgresql://zoomies:x{PASSWORD}@{here}/postgres", Conflict, "authentication"),
        (f"postgres://zoomies@{here}/none?password={PASSWORD}", Conflict, "does not exist"),
        (postgres.url_at(free_port()), Conflict, "refused"),
        (f"{postgres.url}?nonsense=1", Conflict, "nonsense"),
        (f"postgresql://zoomies:a@{PASSWORD}@{here}/postgres", Invalid, "percent-encoded"),
        (f"postgresql://zoomies:{PASSWORD}/postgres", Invalid, "write it like"),
        (f"mysql://zoomies:{PASSWORD}@{here}/postgres", Invalid, "write it like"),
        (PASSWORD, Invalid, "write it like"),
    ):
        with pytest.raises(kind, match=cause) as refusal:
            async with open_store(tmp_path, url):
                pass
        assert PASSWORD not in str(refusal.value)
