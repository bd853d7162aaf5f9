"""`zoomies installations connect`: GitHub makes the App, so that nobody copies a key by hand."""

import time
from collections.abc import Mapping
from typing import Annotated, Any

import typer

from zoomies.cli.client import Client, at, connect
from zoomies.cli.installations import AllowPublic, ApiUrl
from zoomies.cli.output import AsJson, print_outcome, warn

LOOK_EVERY = 1.0
PublicUrl = Annotated[
    str | None,
    typer.Option(help="Where GitHub can reach the controller. Without it, no webhooks come."),
]
Personal = Annotated[bool, typer.Option("--personal", help="OWNER is a person.")]


def connect_github(
    target: Annotated[str, typer.Option(help="An organisation, or OWNER/REPO.")],
    public_url: PublicUrl = None,
    api_url: ApiUrl = None,
    personal: Personal = False,
    allow_public: AllowPublic = None,
    reruns: Annotated[bool, typer.Option(help="Let the App run lost jobs again.")] = False,
    routes: Annotated[bool, typer.Option(help="Let the App write the routes' variables.")] = True,
    as_json: AsJson = False,
) -> None:
    """Create a GitHub App for an organisation or a repository, in a few clicks."""
    fields = {
        "target": target,
        "public_url": public_url,
        "api_url": api_url,
        "personal": personal,
        "allow_public": allow_public,
        "reruns": reruns,
        "routes": routes,
    }
    with connect() as api:
        installation = walk_through(api, fields)
    print_outcome(installation, as_json, f"Connected {target}.")


def walk_through(api: Client, fields: Mapping[str, Any]) -> Any:
    """Returns the installation once its App exists and is installed. It may wait for an hour."""
    begun = api.post("/connections", {"browser_url": api.url, **fields})
    warn(f"Open this in a browser that is signed in to GitHub:\n\n  {begun['url']}\n")
    path = at("connections", begun["state"])
    while not (install_url := api.get(path)["install_url"]):
        time.sleep(LOOK_EVERY)
    warn(f"The App is made. Install it on {begun['target']}:\n\n  {install_url}\n")
    installation, said = at("installations", begun["target"]), ""
    while (probed := api.post(f"{installation}/verify"))["error"]:
        if probed["error"] != said:
            warn(f"Waiting. {(said := probed['error'])}")
        api.get(path)  # It refuses once the hour is up.
        time.sleep(3 * LOOK_EVERY)
    return probed
