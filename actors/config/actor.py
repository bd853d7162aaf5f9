"""The config actor owns what operators set. Every change is validated, committed, then published.

One commit is in flight at a time, and the edits that arrive meanwhile share the next. So no edit
is ever stored without those that it was checked against.
"""

from collections.abc import Callable, Mapping
from typing import Any

from actors.config.draft import Draft
from actors.config.messages import Edit
from actors.config.upkeep import Upkeep
from actors.model.errors import Refused
from actors.model.snapshot import SHELVES, Change, Snapshot
from actors.runtime import Reply, Unanswered, message, now
from actors.world import Member, World


@message
class _Stored:
    snapshot: Snapshot
    change: Change
    results: list[tuple[Reply[Any], object]]


@message
class _UpkeepDue:
    pass


class ConfigActor(Member):
    def __init__(
        self,
        world: World,
        environment: Mapping[str, object],
        publish: Callable[[Snapshot, Change | None], None],
    ) -> None:
        """`publish` gets no change when anything at all may have changed."""
        super().__init__(world)
        self._snapshot = Snapshot(environment=environment, release=world.snapshot.release)
        self._publish = publish
        self._upkeep = Upkeep()
        self._edits: list[Edit] = []
        self._upkeep_due = True
        self._committing = False

    async def load(self) -> None:
        documents = [it for kind in SHELVES for it in await self.world.store.documents(kind)]
        self._snapshot = self._snapshot.after(Change(tuple(documents)))

    def start(self) -> None:
        self._publish(self._snapshot, None)

    def receive(self, message: object) -> None:
        match message:
            case Edit():
                self._edits.append(message)
            case _Stored(snapshot, change, results):
                self._snapshot, self._committing = snapshot, False
                self._publish(snapshot, change)
                for reply, result in results:
                    reply.give(result)
            case _UpkeepDue():
                self._upkeep_due = True

    def settle(self) -> None:
        if self._committing or not (self._edits or self._upkeep_due):
            return
        snapshot, change = self._snapshot, Change()
        results: list[tuple[Reply[Any], object]] = []
        edits, self._edits = self._edits, []
        for edit in edits:
            draft = self._draft(snapshot, edit.by)
            try:
                result = edit.make(draft)
            except Refused as refusal:
                if edit.reply:
                    edit.reply.refuse(refusal)
                continue
            snapshot, change = draft.snapshot, change + draft.change
            if edit.reply:
                results.append((edit.reply, result))
        if change or self._upkeep_due:
            draft, self._upkeep_due = self._draft(snapshot, "controller"), False
            if (due := self._upkeep.run(draft)) is not None:
                self.at(due + 0.001, _UpkeepDue())
            snapshot, change = draft.snapshot, change + draft.change
        self._store(_Stored(snapshot, change, results))

    def _draft(self, snapshot: Snapshot, by: str) -> Draft:
        return Draft(snapshot, self.world.board, now(), self.world.random, by)

    def _store(self, stored: _Stored) -> None:
        def give_up() -> None:
            for reply, _ in stored.results:
                reply.refuse(Unanswered())

        change, self._committing = stored.change, True
        if change:
            self.commit(change.put + change.events, change.delete, stored, give_up)
        else:
            self.post(stored)
