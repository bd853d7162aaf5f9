"""`zoomies config`."""

from typing import Annotated

import typer

from zoomies.cli.client import Client, at, connect
from zoomies.cli.main import group
from zoomies.cli.output import AsJson, cell, print_listing, print_outcome, warn
from zoomies.typed import as_patch, pairs

app = group("Read and change the fleet's settings.")
Key = Annotated[str, typer.Argument(help="A setting, such as scheduler.host_order.")]


@app.command("list")
def list_settings(as_json: AsJson = False) -> None:
    """List every setting, and where its value comes from."""
    with connect() as api:
        settings = api.items("/settings")
    columns = {"key": "key", "value": lambda it: _spelled(it["value"]), "source": "source"}
    print_listing(settings, columns, as_json, "")  # type: ignore[arg-type]


@app.command()
def get(key: Key, as_json: AsJson = False) -> None:
    """Show a setting's value."""
    with connect() as api:
        setting = api.get(at("settings", key))
    print_outcome(setting, as_json, _spelled(setting["value"]))


@app.command("set")
def set_(
    key: Key,
    value: Annotated[str, typer.Argument(help="A table is written a=1,b=2.")],
    as_json: AsJson = False,
) -> None:
    """Store a setting. Variables are added to those in runners.env, and `NAME=` removes one."""
    with connect() as api:
        tables = [it["key"] for it in api.items("/settings") if isinstance(it["default"], dict)]
        typed: object = value
        if key in tables:
            table = pairs([value], key)
            typed = as_patch(table) if key == "runners.env" else table
        _store(api, key, typed, as_json)


@app.command()
def unset(key: Key, as_json: AsJson = False) -> None:
    """Give a setting back its default."""
    with connect() as api:
        _store(api, key, None, as_json)


def _store(api: Client, key: str, value: object, as_json: bool) -> None:
    (setting,) = api.patch("/settings", {key: value})["items"]
    print_outcome(setting, as_json, f"{key} = {_spelled(setting['value'])}")
    if setting["source"] == "environment":
        warn(f"The change is stored, but the controller's {setting['variable']} or a flag wins.")
    elif key.startswith("agent."):
        warn(
            "This is for the controller's own agent, from its next start. A host that has joined "
            f"takes it from {setting['variable']} in its own environment."
        )


def _spelled(value: object) -> str:
    """As `set` takes it."""
    return str(value).lower() if isinstance(value, bool) else cell(value) if value != "" else ""
