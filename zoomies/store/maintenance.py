"""What an operator does to a whole database. All but a backup need the controllers stopped."""

from contextlib import closing, suppress
from pathlib import Path

from cryptography.fernet import Fernet
from sqlalchemy import inspect, select
from sqlalchemy.exc import DBAPIError

from actors.model.errors import Conflict, Invalid
from zoomies.private_files import private_file, write_durably
from zoomies.store import migrate
from zoomies.store.backup import OTHER_SECRETS, back_up, move_durably, spare_name, unpacked
from zoomies.store.copying import replace_fleet
from zoomies.store.database import DATABASE, MOVED, Database, database_of, run_bare, sqlite_file
from zoomies.store.key import KEY, changing_to, key_of
from zoomies.store.opening import alone_in, usable
from zoomies.store.tables import controller, documents

_SQLITE_FILES = (DATABASE, f"{DATABASE}-wal", f"{DATABASE}-shm")


def backup(state_dir: Path, url: str | None, path: Path | None) -> Path:
    _need_a_fleet(state_dir, url)
    if path and path.exists():
        raise Invalid(f"{path} exists already: name a new file")
    try:
        with closing(database_of(state_dir, url)) as database:
            return back_up(database, state_dir, path or spare_name(state_dir, "backup.tar"))
    except OSError as failure:
        raise Conflict(
            "backup_failed",
            f"cannot write {path or 'a backup'} ({failure.strerror}): name a file in a folder that "
            f"has room, and run this as the account that owns {state_dir}",
        ) from None


def restore(state_dir: Path, url: str | None, path: Path, force: bool) -> Path | None:
    """Returns where the fleet that was there before has been kept, if there was one."""
    with (
        usable(state_dir),
        alone_in(state_dir, url) as database,
        unpacked(path, state_dir) as (folder, key),
        database.explained(),
    ):
        occupied = _is_used(database) if url else (state_dir / DATABASE).stat().st_size > 0
        if occupied and not force:
            raise Conflict(
                "fleet_exists",
                f"{database.name} holds a fleet: add --force to replace it, or restore elsewhere",
            )
        kept = _keep(database, state_dir) if occupied else None
        with changing_to(key, state_dir / KEY):
            if url:
                _copy(folder / DATABASE, database)
            else:
                for name in _SQLITE_FILES[1:]:  # An old log would be replayed into the new file.
                    (state_dir / name).unlink(missing_ok=True)
                move_durably(folder / DATABASE, state_dir / DATABASE)
        for name in OTHER_SECRETS:
            if (folder / name).exists():
                move_durably(folder / name, state_dir / name)
    return kept


def copy_to_postgres(state_dir: Path, url: str) -> dict[str, int]:
    """Counts the rows of each table. The SQLite file is left as it is."""
    _need_a_fleet(state_dir, None)
    with usable(state_dir), alone_in(state_dir, url) as database, database.explained():
        if _is_used(database):
            raise Conflict("fleet_exists", f"{database.name} holds a fleet: name an empty database")
        with closing(sqlite_file(state_dir / DATABASE)) as source, source.explained():
            _current_key(source, state_dir)
        rows = _copy(state_dir / DATABASE, database)
        private_file(state_dir / MOVED)
        return rows


def rotate_key(state_dir: Path, url: str | None) -> int:
    """Seals every secret with a new key, and counts the records."""
    _need_a_fleet(state_dir, url)
    with usable(state_dir), alone_in(state_dir, url) as database, database.explained():
        old, fresh = Fernet(_current_key(database, state_dir)), Fernet.generate_key()
        new = Fernet(fresh)
        with changing_to(fresh, state_dir / KEY), database.engine.begin() as connection:
            connection.execute(controller.update().values(key_check=new.encrypt(b"")))
            sealed = connection.execute(select(documents).where(documents.c.sealed)).all()
            for it in sealed:
                row = documents.update().filter_by(kind=it.kind, id=it.id)
                connection.execute(row.values(body=new.encrypt(old.decrypt(it.body))))
        if not url:  # Free pages still hold what the old key sealed.
            run_bare(database, "VACUUM")
    return len(sealed)


def _need_a_fleet(state_dir: Path, url: str | None) -> None:
    with usable(state_dir):
        if not (needed := state_dir / (KEY if url else DATABASE)).exists():
            raise Conflict(
                "no_fleet",
                f"{needed} does not exist: give the --state-dir and the ZOOMIES_DATABASE_URL, "
                "if any, that the controller runs with",
            )


def _current_key(database: Database, state_dir: Path) -> bytes:
    with database.engine.connect() as connection:
        if migrate.revision_of(connection) == migrate.HEAD and (
            key := key_of(connection, state_dir / KEY)
        ):
            return key
    raise Conflict(
        "no_fleet",
        f"{database.name} is empty, or from an earlier release: start this release's controller "
        "on it once",
    )


def _is_used(database: Database) -> bool:
    return inspect(database.engine).has_table(migrate.VERSION.name)


def _keep(database: Database, state_dir: Path) -> Path:
    """A file that is too damaged to back up is kept as it is, in a folder."""
    if database.shared:
        return back_up(database, state_dir, spare_name(state_dir, "before-restore.tar"))
    with suppress(Conflict, DBAPIError), closing(database):
        return back_up(database, state_dir, spare_name(state_dir, "before-restore.tar"))
    (kept := spare_name(state_dir, "before-restore")).mkdir(0o700)
    for name in (KEY, *OTHER_SECRETS):
        if (state_dir / name).exists():
            write_durably(kept / name, (state_dir / name).read_bytes())
    for name in _SQLITE_FILES:
        if (state_dir / name).exists():
            move_durably(state_dir / name, kept / name)
    return kept


def _copy(file: Path, database: Database) -> dict[str, int]:
    with (
        closing(sqlite_file(file)) as origin,
        origin.engine.connect() as source,
        database.engine.begin() as target,
    ):
        return replace_fleet(source, target)
