"""`zoomies hosts`, but for `edit`, whose flags come from the model."""

from typing import Annotated, Any

import typer

from zoomies.cli.client import at, connect
from zoomies.cli.main import group
from zoomies.cli.output import (
    AsJson,
    Columns,
    Patience,
    ago,
    plain,
    print_listing,
    print_outcome,
    print_record,
    say,
    size,
)
from zoomies.typed import pairs

app = group("Manage the machines that run runners.")
join_token = group("Manage the single-use tokens that hosts join with.")
app.add_typer(join_token, name="join-token")
HostName = Annotated[str, typer.Argument(help="A host's name or id.")]


def profile(host: dict[str, Any]) -> str:
    tiers = (
        (tier, size(it["cpus"], it["memory_mb"]))
        for tier, it in host["runner_profile"].items()
        if tier != "tmpfs"
    )
    return "; ".join(f"{tier} {figures}" for tier, figures in tiers if figures)


def _state(host: dict[str, Any]) -> list[str]:
    marks = {
        "cordoned": host["cordoned"],
        "paused": not host["capacity"],
        "throttled": host["throttle_rung"],
        "held": host["hold"],
    }
    return [host["health"], *(mark for mark, holds in marks.items() if holds)]


def _slots(host: dict[str, Any]) -> str:
    if host["throttle_rung"]:
        return f"{host['effective_capacity']} of {host['slots']} (throttle)"
    return f"{host['slots']} ({host['slots_limited_by']})"


COLUMNS: Columns = {
    "name": "name",
    "state": _state,
    "runners": "runners",
    "free": "free",
    "slots": _slots,
    "backends": lambda it: it["backends"] or "no backend",
    "platform": "platform",
    "machine": lambda it: size(it["machine"]["cpus"], it["machine"]["memory_mb"]),
    "profile": profile,
    "score": "score",
    "labels": "labels",
    "seen": lambda it: ago(it["seen_at"]),
}


@app.command("list")
def list_hosts(as_json: AsJson = False) -> None:
    """List the hosts, with their health and free slots."""
    with connect() as api:
        hosts = api.items("/hosts")
    print_listing(hosts, COLUMNS, as_json, "No hosts. Add one: `zoomies hosts join-token create`.")
    for host in () if as_json else hosts:
        _explain_no_backend(host)
        if host["throttle_reason"]:
            say(f"\n{host['name']} is {host['throttle_reason']}.")


@app.command()
def get(host: HostName, as_json: AsJson = False) -> None:
    """Show all that is known of a host."""
    with connect() as api:
        found = api.get(at("hosts", host))
    print_record(found, as_json)
    if not as_json:
        _explain_no_backend(found)


def _explain_no_backend(host: dict[str, Any]) -> None:
    if not host["backends"]:
        say(f"\n{host['name']} offers no backend, so nothing will run on it.")
        for backend, cause in host["machine"]["unavailable"].items():
            say(f"  {backend}: {plain(cause)}")


@app.command()
def cordon(host: HostName, as_json: AsJson = False) -> None:
    """Keep a host's runners, and give it no new ones."""
    with connect() as api:
        found = api.post(at("hosts", host, "cordon"), {"cordoned": True})
    print_outcome(found, as_json, f"Cordoned {found['name']}. It keeps the runners that it has.")


@app.command()
def uncordon(host: HostName, as_json: AsJson = False) -> None:
    """Let a host take runners again."""
    with connect() as api:
        found = api.post(at("hosts", host, "cordon"), {"cordoned": False})
    print_outcome(found, as_json, f"Uncordoned {found['name']}.")


@app.command("clear-throttle")
def clear_throttle(host: HostName, as_json: AsJson = False) -> None:
    """Lift a host's throttle, once its cause is fixed."""
    with connect() as api:
        found = api.post(at("hosts", host, "throttle", "clear"))
    print_outcome(found, as_json, f"{found['name']} has all of its {found['slots']} slot(s).")


@app.command()
def drain(host: HostName, patience: Patience = None, as_json: AsJson = False) -> None:
    """Cordon a host and retire its runners. Running jobs finish."""
    with connect() as api:
        found = api.post(at("hosts", host, "drain"), patience=patience)
    sentence = f"Cordoned {found['name']}, and draining its {found['runners']} runner(s)."
    print_outcome(found, as_json, sentence)


@app.command()
def update(host: HostName, as_json: AsJson = False) -> None:
    """Bring a host's agent to the controller's release. Running jobs keep running."""
    with connect() as api:
        found = api.post(at("hosts", host, "update"))
    print_outcome(found, as_json, f"{found['name']}: {plain(found['update']['sentence'])}")


@app.command()
def delete(
    host: HostName,
    force: Annotated[bool, typer.Option("--force", help="Even if it has runners.")] = False,
    as_json: AsJson = False,
) -> None:
    """Forget a host that is gone for good."""
    with connect() as api:
        api.delete(at("hosts", host), force=force)
    print_outcome({"deleted": True}, as_json, f"Deleted host {host}.")


@join_token.command("create")
def create_token(
    ttl: Annotated[str | None, typer.Option(help="How long it can be redeemed: 1h.")] = None,
    capacity: Annotated[int, typer.Option(help="The host's. 0 lets its agent choose.")] = 0,
    labels: Annotated[
        list[str] | None, typer.Option(metavar="K=V,…", help="Labels for the host.")
    ] = None,
    url: Annotated[str | None, typer.Option(help="Where the host reaches the controller.")] = None,
    private: Annotated[
        bool, typer.Option("--private", help="Pin the controller's own TLS key.")
    ] = False,
    as_json: AsJson = False,
) -> None:
    """Make a token, and show the command that joins a machine with it."""
    fields = {"ttl": ttl, "capacity": capacity, "labels": pairs(labels or (), "--labels")}
    with connect() as api:
        made = api.post("/join-tokens", fields, url=url, private=private)
    paragraphs = [
        f"Run one of these on the new host within {made['ttl']}. The token works once.",
        f"Linux, macOS or WSL2:\n  {made['command']}",
        f"Windows, in PowerShell as administrator:\n  {made['commands']['windows']}",
        f"Where Zoomies is installed already:\n  sudo {made['commands']['installed']}",
        f"Token:    {made['token']}\nExpires:  {made['expires_at']}",
        made["note"],
    ]
    print_outcome(made, as_json, "\n\n".join(filter(None, paragraphs)))


@join_token.command("list")
def list_tokens(as_json: AsJson = False) -> None:
    """List the join tokens. The tokens themselves are not kept."""
    with connect() as api:
        tokens = api.items("/join-tokens")
    keys = ("id", "state", "expires_at", "capacity", "labels", "used_by")
    print_listing(tokens, {it.replace("_", " "): it for it in keys}, as_json, "No join tokens.")


@join_token.command("delete")
def delete_token(
    id: Annotated[str, typer.Argument(help="Its id, from the list.")], as_json: AsJson = False
) -> None:
    """Withdraw a join token."""
    with connect() as api:
        api.delete(at("join-tokens", id))
    print_outcome({"deleted": True}, as_json, f"Deleted join token {id}.")
