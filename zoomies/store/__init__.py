"""The store: everything that the controller must remember, in a database."""

from zoomies.store.opening import open_store
from zoomies.store.sql import SqlStore

__all__ = ["SqlStore", "open_store"]
