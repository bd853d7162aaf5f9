"""Brings the tables to a revision. Alembic is large and slow to import, so only on need."""

from pathlib import Path

from sqlalchemy import Column, Connection, MetaData, String, Table, inspect, select

from actors.model.errors import Conflict
from zoomies.store.tables import metadata

HEAD = "0001"  # Revisions count upwards, so any that sorts after this is from a newer release.
SCRIPTS = Path(__file__).with_name("migrations")
VERSION = Table("alembic_version", MetaData(), Column("version_num", String(32), primary_key=True))


def revision_of(connection: Connection) -> str:
    """Empty for a new database. Raises `Conflict` for one from a newer release."""
    known = inspect(connection).has_table(VERSION.name)
    stored: str = (connection.scalar(select(VERSION)) or "") if known else ""
    if stored > HEAD:
        raise Conflict(
            "newer_database",
            f"the database was written by a newer release of Zoomies (revision {stored}, and this "
            f"one knows up to {HEAD}): upgrade Zoomies, or restore a backup from this release",
        )
    return stored


def migrate(connection: Connection) -> None:
    stored = revision_of(connection)
    if not stored:  # A test holds the migrations to building just these tables.
        metadata.create_all(connection, checkfirst=False)
        VERSION.create(connection, checkfirst=True)
        connection.execute(VERSION.insert().values(version_num=HEAD))
    elif stored != HEAD:
        upgrade(connection, HEAD)


def upgrade(connection: Connection, revision: str) -> None:
    from alembic import command
    from alembic.config import Config

    config = Config(attributes={"connection": connection})
    config.set_main_option("script_location", str(SCRIPTS).replace("%", "%%"))
    command.upgrade(config, revision)
