"""Alembic's scripts. `HEAD` in `zoomies.store.migrate` names the newest of them."""
