"""`zoomies pools`, but for `create` and `edit`, whose flags come from the model."""

import time
from collections import defaultdict
from typing import Annotated, Any

import typer

from actors.model.errors import Refused
from zoomies.cli.client import at, connect
from zoomies.cli.main import group
from zoomies.cli.output import (
    AsJson,
    Columns,
    plain,
    print_json,
    print_listing,
    print_outcome,
    print_problems,
    print_record,
    print_table,
    say,
    size,
)

app = group("Manage pools of runners.")
PoolName = Annotated[str, typer.Argument(help="A pool's name or id.")]
WHOSE = {
    "pool": "the pool",
    "host_standard": "the host's standard",
    "fleet_default": "the fleet's default",
    "share": "a slot's share",
    "minimum": "a minimum",
    "reduced": "what the host has",
}
COLUMNS: Columns = {
    "name": "name",
    "state": lambda it: (
        "deleting" if it["deleting"] else "enabled" if it["enabled"] else "disabled"
    ),
    "labels": "labels",
    "backend": "backend",
    "min": "min_runners",
    "max": "max_runners",
    "room": "room",
    "live": "live",
    "busy": lambda it: it["runners"].get("busy", 0),
    "queued": "queued",
    "note": lambda it: it["start_failure"] or it["refusal"],
}
HOSTS_NAMED = 3


@app.command("list")
def list_pools(as_json: AsJson = False) -> None:
    """List the pools and their load."""
    with connect() as api:
        pools = api.items("/pools")
    print_listing(pools, COLUMNS, as_json, "No pools. Make one with `zoomies pools create`.")


@app.command()
def get(pool: PoolName, as_json: AsJson = False) -> None:
    """Show a pool, and its runner's size on each host."""
    # Unescaped, that one name is the path of a new pool's defaults.
    path = "/pools/%64efaults" if pool == "defaults" else at("pools", pool)
    with connect() as api:
        found = api.get(path)
    if as_json:
        return print_json(found)
    print_record({k: v for k, v in found.items() if k not in ("hosts", "splits", "warnings")})
    say()
    return print_sizing(found)


@app.command()
def enable(pool: PoolName, as_json: AsJson = False) -> None:
    """Let a pool start runners again."""
    with connect() as api:
        found = api.post(at("pools", pool, "enable"))
    print_outcome(found, as_json, f"Enabled pool {found['name']}.")


@app.command()
def disable(pool: PoolName, as_json: AsJson = False) -> None:
    """Drain a pool and start nothing, but keep its settings."""
    with connect() as api:
        found = api.post(at("pools", pool, "disable"))
    print_outcome(found, as_json, f"Disabled pool {found['name']}. Running jobs finish.")


@app.command()
def delete(
    pool: PoolName,
    force: Annotated[bool, typer.Option("--force", help="Stop its running jobs.")] = False,
    as_json: AsJson = False,
) -> None:
    """Delete a pool, once its runners have drained."""
    try:
        with connect() as api:
            api.delete(at("pools", pool), force=force)
    except Refused as refusal:
        if refusal.code != "pool.draining":
            raise
        print_outcome({"deleted": False, "draining": True}, as_json, f"The {refusal.message}.")
    else:
        print_outcome({"deleted": True, "draining": False}, as_json, f"Deleted pool {pool}.")


@app.command()
def prewarm(
    pool: PoolName,
    wait: Annotated[bool, typer.Option(help="Follow the pulls to their end.")] = True,
    as_json: AsJson = False,
) -> None:
    """Pull a pool's image on every host that it could be placed on."""
    path, shown = at("pools", pool, "prewarm"), set()
    with connect() as api:
        progress = api.post(path)
        while True:
            for line in map(_pull_line, () if as_json else progress["hosts"]):
                if line not in shown:
                    shown.add(line)
                    say(line)
            if progress["done"] or not wait:
                break
            time.sleep(0.25)
            progress = api.get(path, round=progress["round"])
    hosts = progress["hosts"]
    ready = sum(it["state"] == "ready" for it in hosts)
    print_outcome(progress, as_json, f"{progress['image']} is on {ready} of {len(hosts)} host(s).")
    if not hosts:
        raise Refused("no_host", f"no host can run this pool; see `zoomies pools get {pool}`")
    if wait and ready < len(hosts):
        raise Refused("not_pulled", f"{len(hosts) - ready} host(s) did not pull the image")


def _pull_line(pull: dict[str, Any]) -> str:
    percent = f" {pull['percent'] // 10 * 10}%" if pull["state"] == "pulling" else ""
    error = f" ({plain(pull['error'])})" if pull["error"] else ""
    return f"{pull['name']}: {pull['state']}{percent}{error}"


def print_sizing(pool: dict[str, Any]) -> None:
    """Hosts that give the same share a row, so that a large fleet stays readable."""
    say(f"Its hosts have room for {pool['room']} runner(s); its maximum is {pool['max_runners']}.")
    alike: dict[tuple[object, ...], list[str]] = defaultdict(list)
    for it in pool["hosts"]:
        whose = dict.fromkeys(WHOSE[key] for key in (it["cpus_from"], it["memory_from"]) if key)
        sidecar = size(it["sidecar_cpus"], it["sidecar_memory_mb"])
        folders = ", ".join(f"{name} {size(0, mb)}" for name, mb in it["folders"].items() if mb)
        notes = it["excluded"], sidecar and f"sidecar {sidecar}", folders and f"in memory {folders}"
        runner, note = size(it["cpus"], it["memory_mb"]), "; ".join(filter(None, notes))
        alike[it["room"], runner, ", ".join(whose), note].append(it["name"])
    if alike:
        columns: Columns = {
            "hosts": lambda it: _some(alike[it]),
            "room each": lambda it: it[0],
            "runner": lambda it: it[1],
            "size from": lambda it: it[2],
            "note": lambda it: it[3],
        }
        print_table(alike, columns)
    if pool["splits"]:
        presets = {
            "sidecar preset": "name",
            "cpu %": "daemon_cpu_share_percent",
            "memory %": "daemon_memory_share_percent",
            "room": "room",
        }
        print_table(pool["splits"], presets)
    print_problems(pool["warnings"])


def _some(names: list[str]) -> str:
    more = f" and {len(names) - HOSTS_NAMED} more" if len(names) > HOSTS_NAMED else ""
    return ", ".join(names[:HOSTS_NAMED]) + more
