"""All that operators have set, as one immutable value, and a change to it."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, Protocol, TypeVar

from actors.model.accounts import Session, User
from actors.model.connection import Connection
from actors.model.errors import NotFound
from actors.model.event import Event
from actors.model.host import Host
from actors.model.installation import Installation
from actors.model.pool import Pool
from actors.model.route import Route, carriers
from actors.model.schema import Spec, nest, suggest, validate
from actors.model.settings import Setting, Settings
from actors.model.size_pin import SizePin
from actors.model.tokens import ApiToken, JoinToken

SHELVES: dict[type[Spec], str] = {
    Setting: "stored_settings",
    Installation: "installations",
    Connection: "connections",
    Host: "hosts",
    Pool: "pools",
    SizePin: "size_pins",
    Route: "routes",
    ApiToken: "api_tokens",
    JoinToken: "join_tokens",
    User: "users",
    Session: "sessions",
}


class Named(Protocol):
    @property
    def name(self) -> str: ...


N = TypeVar("N", bound=Named)


@dataclass(frozen=True, slots=True)
class Change:
    put: tuple[Spec, ...] = ()
    delete: tuple[Spec, ...] = ()
    events: tuple[Event, ...] = ()

    def __add__(self, other: "Change") -> "Change":
        """The later word on a document is the only one that is kept."""
        later = {(type(it), it.__dict__["id"]) for it in other.put + other.delete}

        def standing(documents: tuple[Spec, ...]) -> tuple[Spec, ...]:
            return tuple(it for it in documents if (type(it), it.__dict__["id"]) not in later)

        put, delete = (
            (standing(self.put), standing(self.delete)) if later else (self.put, self.delete)
        )
        return Change(put + other.put, delete + other.delete, self.events + other.events)

    def __bool__(self) -> bool:
        return bool(self.put or self.delete or self.events)

    def touches(self, *kinds: type[Spec]) -> bool:
        return any(isinstance(it, kinds) for it in self.put + self.delete)


@dataclass(frozen=True)
class Snapshot:
    """Each shelf maps ids to documents."""

    version: int = 0
    environment: Mapping[str, object] = field(default_factory=dict)  # Settings that win, by key.
    release: str = ""  # The controller's own version.
    settings: Settings = field(default_factory=Settings)
    stored_settings: Mapping[str, Setting] = field(default_factory=dict)
    installations: Mapping[str, Installation] = field(default_factory=dict)
    connections: Mapping[str, Connection] = field(default_factory=dict)
    hosts: Mapping[str, Host] = field(default_factory=dict)
    pools: Mapping[str, Pool] = field(default_factory=dict)
    size_pins: Mapping[str, SizePin] = field(default_factory=dict)
    routes: Mapping[str, Route] = field(default_factory=dict)
    api_tokens: Mapping[str, ApiToken] = field(default_factory=dict)
    join_tokens: Mapping[str, JoinToken] = field(default_factory=dict)
    users: Mapping[str, User] = field(default_factory=dict)
    sessions: Mapping[str, Session] = field(default_factory=dict)

    def after(self, change: Change) -> "Snapshot":
        """Raises `Invalid` if the settings would not hold together."""
        shelves: dict[str, Any] = {}
        for documents, keep in ((change.put, True), (change.delete, False)):
            for document in documents:
                name, id = SHELVES[type(document)], document.__dict__["id"]
                if name not in shelves:
                    shelves[name] = dict(getattr(self, name))
                if keep:
                    shelves[name][id] = document
                else:
                    shelves[name].pop(id, None)
        if "stored_settings" in shelves or not self.version:
            stored = shelves.get("stored_settings", self.stored_settings)
            values = {key: it.value for key, it in stored.items()} | dict(self.environment)
            shelves["settings"] = validate(Settings, nest(values))
        return replace(self, version=self.version + 1, **shelves)

    def since(self, old: "Snapshot") -> Change:
        put: list[Spec] = []
        delete: list[Spec] = []
        for name in SHELVES.values():
            before, after = getattr(old, name), getattr(self, name)
            put += (it for id, it in after.items() if before.get(id) != it)
            delete += (it for id, it in before.items() if id not in after)
        return Change(tuple(put), tuple(delete))

    @cached_property
    def visible_pools(self) -> dict[str, Pool]:
        """Without those that are deleted and only wait for their last clean-up."""
        return {id: pool for id, pool in self.pools.items() if pool.deleting in (None, "drain")}

    @cached_property
    def hosts_by_token(self) -> dict[str, Host]:
        return {host.token_hash: host for host in self.hosts.values() if host.token_hash}

    @cached_property
    def api_tokens_by_hash(self) -> dict[str, ApiToken]:
        return {token.token_hash: token for token in self.api_tokens.values()}

    @cached_property
    def _by_target(self) -> dict[str, Installation]:
        return {it.target.lower(): it for it in self.installations.values()}

    def owner_of(self, repository: str) -> Installation | None:
        """A repository's jobs belong to its own installation, or else to its organisation's."""
        name = repository.lower()
        return self._by_target.get(name) or self._by_target.get(name.partition("/")[0])

    def pool(self, name_or_id: str) -> Pool:
        return find("pool", self.visible_pools, name_or_id)

    def host(self, name_or_id: str) -> Host:
        return find("host", self.hosts, name_or_id)

    def installation(self, name_or_id: str) -> Installation:
        return find("installation", self.installations, name_or_id)

    def route(self, name_or_id: str) -> Route:
        return find("route", self.routes, name_or_id)

    def pools_for(self, route: Route, member: str) -> list[Pool]:
        """Ours that serve a member of a route, the one that its jobs are demand for first."""
        ours = (it for it in self.pools.values() if it.installation == route.installation)
        return carriers((it for it in ours if it.active), member)

    def scope_of(self, route: Route) -> str:
        """The organisation or repository that has a route's variables."""
        return route.repository or self.installations[route.installation].target


def named(documents: Iterable[N], name: str) -> N | None:
    """Names are kept as typed, and compared without regard to case."""
    name = name.lower()
    return next((it for it in documents if it.name.lower() == name), None)


def find(kind: str, shelf: Mapping[str, N], name_or_id: str) -> N:
    if found := shelf.get(name_or_id) or named(shelf.values(), name_or_id):
        return found
    hint = suggest(name_or_id, (it.name for it in shelf.values()))
    raise NotFound(f"there is no {kind} {name_or_id!r}{hint or f'; see `zoomies {kind}s list`'}")
