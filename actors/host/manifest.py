"""Which runners should be on a host, held against which the agent says are there.

A runner's absence is believed only from an agent that has acted on orders which no longer start
it. A config is sent to one run of the agent and no other, so it can never be used twice.
"""

from collections.abc import Iterator
from dataclasses import dataclass

from actors.host.messages import Wish
from actors.model.frames import NO_STAMP, Launch, Observed, Report, Stamp
from actors.pool.messages import Sighted, Vanished


@dataclass(slots=True)
class Entry:
    pool_id: str
    wish: Wish = "keep"
    launch: Launch | None = None  # Until the agent has it.
    sent: bool = False
    since: Stamp | None = None  # The orders from which absence counts. None: it does not yet.
    told: Observed | None = None  # What the pool last heard.


class Manifest:
    def __init__(self) -> None:
        self.entries: dict[str, Entry] = {}
        self.strays: dict[str, Observed] = {}

    def expect(self, runner_id: str, pool_id: str, wish: Wish, stamp: Stamp) -> None:
        entry = self.entries.setdefault(runner_id, Entry(pool_id))
        entry.wish, entry.told = wish, None
        if wish != "keep":
            entry.launch = None
        if not entry.launch:
            entry.since = stamp

    def new_session(self, stamp: Stamp) -> None:
        for entry in self.entries.values():
            if entry.sent:
                entry.launch = None
            if not entry.launch and (entry.sent or entry.since is not None):
                entry.since = stamp

    def launches(self) -> tuple[Launch, ...]:
        launches = []
        for entry in self.entries.values():
            if entry.launch:
                entry.sent = True
                launches.append(entry.launch)
        return tuple(launches)

    def wished(self, wish: Wish) -> tuple[str, ...]:
        return tuple(id for id, entry in self.entries.items() if entry.wish == wish)

    def compare(self, report: Report) -> Iterator[tuple[str, Sighted | Vanished]]:
        """Yields what each pool should hear."""
        present, self.strays = set(), {}
        for observed in report.runners:
            id = observed.workload.id
            present.add(id)
            if not (entry := self.entries.get(id)):
                if observed.phase != "ended":
                    self.strays[id] = observed
                continue
            told, entry.told = entry.told, observed
            entry.launch, entry.since = None, NO_STAMP
            if observed.phase == "ended":
                del self.entries[id]
            if observed.phase != (told.phase if told else "starting"):
                yield entry.pool_id, Sighted(observed)
        for id in [it for it in self.entries if it not in present]:
            entry = self.entries[id]
            if entry.since is not None and report.seen >= entry.since:
                del self.entries[id]
                yield entry.pool_id, Vanished(id)
