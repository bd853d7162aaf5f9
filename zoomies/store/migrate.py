"""Brings a database's tables up to this release. Alembic is slow to import, so only on need."""

from pathlib import Path

from sqlalchemy import Connection, column, inspect, select, table

from actors.model.errors import Conflict

HEAD = "0001"  # Revisions count upwards, so any that sorts after this is from a newer release.
SCRIPTS = Path(__file__).with_name("migrations")
_VERSION = table("alembic_version", column("version_num"))


def migrate(connection: Connection) -> None:
    stored = (
        connection.scalar(select(_VERSION)) if inspect(connection).has_table(_VERSION.name) else ""
    )
    if stored == HEAD:
        return
    if stored and stored > HEAD:
        raise Conflict(
            "newer_database",
            f"the database was written by a newer release of Zoomies (revision {stored}, and this "
            f"one knows up to {HEAD}): upgrade Zoomies, or restore a backup from this release",
        )
    from alembic import command
    from alembic.config import Config

    config = Config(attributes={"connection": connection})
    config.set_main_option("script_location", str(SCRIPTS).replace("%", "%%"))
    command.upgrade(config, HEAD)
