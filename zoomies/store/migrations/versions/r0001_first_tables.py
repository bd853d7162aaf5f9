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
        sa.Column("body", sa.Text, nullable=False),
        sa.Index("jobs_by_installation", "installation_id", "closed_at"),
        sa.Index("jobs_by_pool", "pool_id", "closed_at"),
        sa.Index("jobs_by_status", "status", "queued_at"),
        sa.Index("jobs_by_repository", "repository_key", "queued_at"),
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
