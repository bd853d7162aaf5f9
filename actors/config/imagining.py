"""Builds a whole fleet from a file, for `check` and the simulator."""

from random import Random

from actors.config import hosts, installations, pools, settings
from actors.config.draft import Draft
from actors.config.fleet_file import (
    Plan,
    set_pins,
    settings_of,
    tune_automatic,
    typed_fields,
    within,
)
from actors.config.upkeep import Upkeep
from actors.model.fleet_file import (
    FleetFile,
)
from actors.model.pool import Pool
from actors.model.route import Route, homes
from actors.model.schema import Spec
from actors.model.snapshot import Snapshot
from actors.model.views import Board

STAND_IN = "acme"
STAND_IN_SECRET = "stand-in"  # Its token and its webhook secret.


def populate(draft: Draft, file: FleetFile, **installation: object) -> None:
    """Builds the file's fleet in an empty draft, with every pool on one stand-in organisation."""
    settings.change(draft, settings_of(file) | {"scheduler.auto_pools_installation": None})
    credentials = {"token": STAND_IN_SECRET, "webhook_secret": STAND_IN_SECRET}
    stand_in = installations.add(draft, {"target": STAND_IN, **credentials, **installation})
    documents: list[Spec] = []
    for entry in file.pools:
        if entry.installation and not entry.installation.startswith("ins_"):
            with within("pools", entry.name):  # Its name tells an organisation from a repository.
                pools.check_cache(entry, stand_in.model_copy(update={"target": entry.installation}))
        if not entry.automatic:
            pool = Pool.model_construct(**dict(entry), id=draft.new_id("pool"))
            documents.append(pool.model_copy(update={"installation": stand_in.id}))
    for host in file.hosts:
        with within("hosts", host.name):
            first = hosts.new_host(draft, typed_fields(host), host.machine, host.embedded)
        documents += (
            first.model_copy(update={"name": name, "id": draft.new_id("host")})
            for name in host.names
        )
    for spec in file.routes:
        repository = spec.repository and f"{STAND_IN}/{spec.repository.partition('/')[2]}"
        route = Route.model_construct(**dict(spec), id=draft.new_id("route"))
        documents.append(
            route.model_copy(update={"installation": stand_in.id, "repository": repository})
        )
    draft.put(*documents)
    set_pins(draft, file, Plan(), prune=False)
    tune_automatic(draft, file, Plan())


def imagine(file: FleetFile) -> Snapshot:
    """The fleet as a controller would hold it, with hosts adjusted and automatic pools made."""
    draft = Draft(Snapshot(), Board(), 0.0, Random(0))
    populate(draft, file)
    Upkeep().run(draft)
    _part_by_target(draft, file)
    return draft.snapshot


def _part_by_target(draft: Draft, file: FleetFile) -> None:
    """Moves pools and routes from the stand-in to the installations that the file names."""
    given = {it.name: it.installation for it in file.pools}
    routed = {it.name: min(homes(it, file.pools) or [""]) for it in file.routes}
    automatic = file.scheduler.auto_pools_installation
    names = {it.lower() for it in (*given.values(), *routed.values(), automatic)}
    targets = sorted(it for it in names if it and not it.startswith("ins_"))
    # Only on a repository may a repository's cache go without that repository's name.
    caches = (it.cache for it in file.pools if it.installation.lower() not in targets)
    bare = any(it.enabled and it.scope == "repository" and not it.repository for it in caches)
    unnamed = f"{STAND_IN}/app" if bare else targets[0] if len(targets) == 1 else STAND_IN
    (stand_in,) = draft.snapshot.installations.values()
    made = {
        it: stand_in.model_copy(update={"id": draft.new_id("ins"), "target": it})
        for it in dict.fromkeys((*targets, unnamed))
    }

    def moved(document: Pool | Route, name: str) -> Spec:
        home = made.get(name.lower(), made[unnamed])
        return document.model_copy(update={"installation": home.id})

    documents = [
        *made.values(),
        *(moved(it, given.get(it.name) or automatic) for it in draft.snapshot.pools.values()),
        *(moved(it, routed[it.name]) for it in draft.snapshot.routes.values()),
    ]
    draft.replace(documents, [stand_in])
