"""Copies a fleet's rows from one database to another, of either kind, a batch at a time."""

from sqlalchemy import Connection, MetaData, func, select

from zoomies.store.migrate import VERSION, migrate
from zoomies.store.tables import metadata

BATCH = 500


def copy_rows(source: Connection, target: Connection, tables: MetaData) -> dict[str, int]:
    """Both have these tables, and the target's are empty. Counts the rows of each."""
    counts = {}
    for table in tables.sorted_tables:
        if table.name == VERSION.name:
            continue
        counts[table.name] = 0
        found = source.execute(select(table).execution_options(yield_per=BATCH))
        for rows in found.mappings().partitions():
            target.execute(table.insert(), [dict(it) for it in rows])
            counts[table.name] += len(rows)
        if target.dialect.name == "postgresql" and (id := table.autoincrement_column) is not None:
            counter = func.pg_get_serial_sequence(table.name, id.name)
            target.execute(select(func.setval(counter, func.max(id))))
    return counts


def replace_fleet(source: Connection, target: Connection) -> dict[str, int]:
    """The source is at this release's revision. The target may be at any, or new."""
    metadata.drop_all(target)
    VERSION.drop(target, checkfirst=True)
    migrate(target)
    return copy_rows(source, target, metadata)
