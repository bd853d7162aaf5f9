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
    Index("runners_by_age", "created_at", "pool_id", "state"),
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
    Column("size", Text),  # What its runner was granted.
    Column("queued_at", Double, nullable=False),
    Column("closed_at", Double),  # Null until it has completed.
    Column("wait", Double),
    Column("duration", Double),
    Column("fault", Text),
    Column("peak_cpus", BigInteger),
    Column("peak_memory_mb", BigInteger),
    Column("body", Text, nullable=False),
    Index("jobs_by_closing", "closed_at", "installation_id"),
    Index("jobs_by_pool", "pool_id", "closed_at"),
    Index("jobs_by_status", "status", "queued_at"),
    Index("jobs_by_repository", "repository_key", "queued_at", "pool_id", "status"),
    Index("jobs_by_pool_and_age", "pool_id", "queued_at", "status"),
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

job_totals = Table(  # See `totals`.
    "job_totals",
    metadata,
    Column("grouped_by", Text, nullable=False),
    Column("span", Integer, nullable=False),
    Column("start", Double, nullable=False),
    Column("key", Text),
    Column("jobs", BigInteger, nullable=False),
    Column("failures", BigInteger, nullable=False),
    Column("oom_kills", BigInteger, nullable=False),
    Column("waits", BigInteger, nullable=False),
    Column("total_wait", Double),
    Column("max_wait", Double),
    Column("durations", BigInteger, nullable=False),
    Column("total_duration", Double),
    Column("max_duration", Double),
    Column("peak_cpus", BigInteger),
    Column("peak_memory_mb", BigInteger),
    Index("job_totals_by_period", "grouped_by", "span", "start"),
)

stale_totals = Table(
    "stale_totals",
    metadata,
    Column("span", Integer, primary_key=True),
    Column("start", Double, primary_key=True),
    Column("serial", BigInteger, nullable=False),  # Differs each time that it is marked.
)

samples = Table(
    "samples",
    metadata,
    Column("at", ID, primary_key=True, autoincrement=False),  # In whole seconds.
    Column("queued", Integer, nullable=False),
    Column("busy", Integer, nullable=False),
    Column("runners", Integer, nullable=False),
    Column("slots", BigInteger, nullable=False),
    Column("oldest_wait", Double, nullable=False),
    Column("started", Integer, nullable=False),
    Column("total_wait", Double, nullable=False),
    Column("max_wait", Double, nullable=False),
)

scaling_events = Table(
    "scaling_events",
    metadata,
    Column("id", ID, primary_key=True),
    Column("at", Double, nullable=False),
    Column("pool_id", Text, nullable=False),
    Column("body", Text, nullable=False),
    Index("scaling_events_by_pool", "pool_id", "id"),
)
