"""The first tables."""

import sqlalchemy as sa
from alembic import op

revision = "0001"
down_revision = None

ID = sa.BigInteger().with_variant(sa.Integer, "sqlite")


def upgrade() -> None:
    op.create_table(
        "controller",
        sa.Column("epoch", sa.BigInteger, nullable=False),
        sa.Column("key_check", sa.LargeBinary, nullable=False),
    )
    op.create_table(
        "documents",
        sa.Column("kind", sa.Text, primary_key=True),
        sa.Column("id", sa.Text, primary_key=True),
        sa.Column("sealed", sa.Boolean, nullable=False),
        sa.Column("body", sa.LargeBinary, nullable=False),
    )
    op.create_table(
        "runners",
        sa.Column("id", sa.Text, primary_key=True),
        sa.Column("name", sa.Text, nullable=False),
        sa.Column("pool_id", sa.Text, nullable=False),
        sa.Column("host_id", sa.Text, nullable=False),
        sa.Column("installation_id", sa.Text, nullable=False),
        sa.Column("state", sa.Text, nullable=False),
        sa.Column("created_at", sa.Double, nullable=False),
        sa.Column("closed_at", sa.Double),
        sa.Column("body", sa.Text, nullable=False),
        sa.Index("runners_by_name", "name"),
        sa.Index("runners_by_pool", "pool_id", "closed_at"),
        sa.Index("runners_by_host", "host_id", "closed_at"),
        sa.Index("runners_by_state", "state", "created_at"),
        sa.Index("runners_by_closing", "closed_at"),
        sa.Index("runners_by_age", "created_at", "pool_id", "state"),
    )
    op.create_table(
        "jobs",
        sa.Column("id", ID, primary_key=True, autoincrement=False),
        sa.Column("installation_id", sa.Text, nullable=False),
        sa.Column("repository", sa.Text, nullable=False),
        sa.Column("repository_key", sa.Text, nullable=False),
        sa.Column("workflow", sa.Text, nullable=False),
        sa.Column("name", sa.Text, nullable=False),
        sa.Column("status", sa.Text, nullable=False),
        sa.Column("conclusion", sa.Text),
        sa.Column("pool_id", sa.Text),
        sa.Column("host_id", sa.Text),
        sa.Column("size", sa.Text),
        sa.Column("queued_at", sa.Double, nullable=False),
        sa.Column("closed_at", sa.Double),
        sa.Column("wait", sa.Double),
        sa.Column("duration", sa.Double),
        sa.Column("fault", sa.Text),
        sa.Column("peak_cpus", sa.BigInteger),
        sa.Column("peak_memory_mb", sa.BigInteger),
        sa.Column("body", sa.Text, nullable=False),
        sa.Index("jobs_by_closing", "closed_at", "installation_id"),
        sa.Index("jobs_by_pool", "pool_id", "closed_at"),
        sa.Index("jobs_by_status", "status", "queued_at"),
        sa.Index("jobs_by_repository", "repository_key", "queued_at", "pool_id", "status"),
        sa.Index("jobs_by_pool_and_age", "pool_id", "queued_at", "status"),
        sa.Index("jobs_by_age", "queued_at"),
    )
    op.create_table(
        "events",
        sa.Column("id", ID, primary_key=True),
        sa.Column("at", sa.Double, nullable=False),
        sa.Column("kind", sa.Text, nullable=False),
        sa.Column("subject", sa.Text, nullable=False),
        sa.Column("body", sa.Text, nullable=False),
        sa.Index("events_by_kind", "kind", "id"),
        sa.Index("events_by_subject", "subject", "id"),
    )
    op.create_table(
        "job_totals",
        sa.Column("grouped_by", sa.Text, nullable=False),
        sa.Column("span", sa.Integer, nullable=False),
        sa.Column("start", sa.Double, nullable=False),
        sa.Column("key", sa.Text),
        sa.Column("jobs", sa.BigInteger, nullable=False),
        sa.Column("failures", sa.BigInteger, nullable=False),
        sa.Column("oom_kills", sa.BigInteger, nullable=False),
        sa.Column("waits", sa.BigInteger, nullable=False),
        sa.Column("total_wait", sa.Double),
        sa.Column("max_wait", sa.Double),
        sa.Column("durations", sa.BigInteger, nullable=False),
        sa.Column("total_duration", sa.Double),
        sa.Column("max_duration", sa.Double),
        sa.Column("peak_cpus", sa.BigInteger),
        sa.Column("peak_memory_mb", sa.BigInteger),
        sa.Index("job_totals_by_period", "grouped_by", "span", "start"),
    )
    op.create_table(
        "stale_totals",
        sa.Column("span", sa.Integer, primary_key=True),
        sa.Column("start", sa.Double, primary_key=True),
        sa.Column("serial", sa.BigInteger, nullable=False),
    )
    op.create_table(
        "samples",
        sa.Column("at", ID, primary_key=True, autoincrement=False),
        sa.Column("queued", sa.Integer, nullable=False),
        sa.Column("busy", sa.Integer, nullable=False),
        sa.Column("runners", sa.Integer, nullable=False),
        sa.Column("slots", sa.BigInteger, nullable=False),
        sa.Column("oldest_wait", sa.Double, nullable=False),
        sa.Column("started", sa.Integer, nullable=False),
        sa.Column("total_wait", sa.Double, nullable=False),
        sa.Column("max_wait", sa.Double, nullable=False),
    )
    op.create_table(
        "scaling_events",
        sa.Column("id", ID, primary_key=True),
        sa.Column("at", sa.Double, nullable=False),
        sa.Column("pool_id", sa.Text, nullable=False),
        sa.Column("body", sa.Text, nullable=False),
        sa.Index("scaling_events_by_pool", "pool_id", "id"),
    )
