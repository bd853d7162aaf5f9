"""The tables. A row's `body` is the whole record, so a new field needs no migration.

The other columns are copies of what is filtered, sorted or summed. A change to them does need one.
"""

from sqlalchemy import (
    BigInteger,
    Boolean,
    Column,
    Double,
    Index,
    Integer,
    LargeBinary,
    MetaData,
    Table,
    Text,
)

# SQLite's INTEGER has 64 bits, and as a primary key it needs no index of its own.
ID = BigInteger().with_variant(Integer, "sqlite")

metadata = MetaData()

controller = Table(  # One row.
    "controller",
    metadata,
    Column("epoch", BigInteger, nullable=False),
    Column("key_check", LargeBinary, nullable=False),
)

documents = Table(
    "documents",
    metadata,
    Column("kind", Text, primary_key=True),
    Column("id", Text, primary_key=True),
    Column("sealed", Boolean, nullable=False),
    Column("body", LargeBinary, nullable=False),
)

runners = Table(
    "runners",
    metadata,
    Column("id", Text, primary_key=True),
    Column("name", Text, nullable=False),
    Column("pool_id", Text, nullable=False),
    Column("host_id", Text, nullable=False),
    Column("installation_id", Text, nullable=False),
    Column("state", Text, nullable=False),
    Column("created_at", Double, nullable=False),
    Column("closed_at", Double),  # Null while it is open.
    Column("body", Text, nullable=False),
    Index("runners_by_name", "name"),
    Index("runners_by_pool", "pool_id", "closed_at"),
    Index("runners_by_host", "host_id", "closed_at"),
    Index("runners_by_state", "state", "created_at"),
    Index("runners_by_closing", "closed_at"),
)

jobs = Table(
    "jobs",
    metadata,
    Column("id", ID, primary_key=True, autoincrement=False),
    Column("installation_id", Text, nullable=False),
    Column("repository", Text, nullable=False),
    Column("repository_key", Text, nullable=False),  # In lower case, as GitHub compares them.
    Column("workflow", Text, nullable=False),
    Column("name", Text, nullable=False),
    Column("status", Text, nullable=False),
    Column("conclusion", Text),
    Column("pool_id", Text),
    Column("host_id", Text),
    Column("size", Text),
    Column("queued_at", Double, nullable=False),
    Column("closed_at", Double),  # Null until it has completed.
    Column("wait", Double),
    Column("duration", Double),
    Column("body", Text, nullable=False),
    Index("jobs_by_installation", "installation_id", "closed_at"),
    Index("jobs_by_pool", "pool_id", "closed_at"),
    Index("jobs_by_status", "status", "queued_at"),
    Index("jobs_by_repository", "repository_key", "queued_at"),
    Index("jobs_by_age", "queued_at"),
)

events = Table(
    "events",
    metadata,
    Column("id", ID, primary_key=True),
    Column("at", Double, nullable=False),
    Column("kind", Text, nullable=False),
    Column("subject", Text, nullable=False),
    Column("body", Text, nullable=False),
    Index("events_by_kind", "kind", "id"),
    Index("events_by_subject", "subject", "id"),
)
