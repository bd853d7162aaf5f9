"""The store: one writer that commits in order and in groups."""

from collections.abc import Callable, Sequence
from typing import Protocol, TypeVar

from actors.model.event import Event
from actors.model.job import Job
from actors.model.runner import Runner
from actors.model.schema import Spec

Document = Spec  # One that has an `id`. It is stored whole, under its class's name and that id.
Record = Document | Runner | Job | Event
D = TypeVar("D", bound=Document)


class Store(Protocol):
    """Every read sees every commit that was asked for before it."""

    def commit(
        self,
        put: Sequence[Record],
        delete: Sequence[Document],
        done: Callable[[Exception | None], None],
    ) -> None:
        """Writes all or nothing, without waiting, and calls `done` once that is durable or failed.

        A job that is stored as completed never goes back to another status.
        """

    async def documents(self, kind: type[D], id: str | None = None) -> list[D]:
        """All of one kind in the order of their ids, or only the one with `id`."""

    async def open_runners(
        self,
        *,
        pool_id: str | None = None,
        host_id: str | None = None,
        installation_id: str | None = None,
    ) -> list[Runner]:
        """The runners for which `Runner.open` holds, oldest first."""

    async def open_jobs(self, installation_id: str) -> list[Job]:
        """The jobs that have not completed, oldest first."""

    async def completed_jobs(
        self, limit: int, *, installation_id: str | None = None, pool_id: str | None = None
    ) -> list[Job]:
        """The last `limit` jobs to complete, oldest first."""
