"""`zoomies users` and `zoomies tokens`."""

import sys
from typing import Annotated

import typer

from zoomies.cli.client import at, connect
from zoomies.cli.main import group
from zoomies.cli.output import AsJson, Columns, print_listing, print_outcome, warn

users = group("Manage the accounts that sign in to the web interface.")
tokens = group("Manage API tokens.")
ROLES = "viewer, operator, admin or platform."
Name = Annotated[str, typer.Argument()]
Role = Annotated[str, typer.Option(help=ROLES)]
COLUMNS: Columns = {"name": "name", "role": "role", "created": "created_at"}


@users.command("list")
def list_users(as_json: AsJson = False) -> None:
    """List the accounts."""
    with connect() as api:
        print_listing(
            api.items("/users"), COLUMNS, as_json, "No users; see `zoomies users create`."
        )


@users.command("create")
def create_user(name: Name, role: Role = "viewer", as_json: AsJson = False) -> None:
    """Create an account. Its password is asked for, or is the first line of standard input."""
    with connect() as api:
        user = api.post("/users", {"name": name, "role": role, "password": _password()})
    print_outcome(user, as_json, f"Created {user['name']}, with the {user['role']} role.")


@users.command("edit")
def edit_user(name: Name, role: Role, as_json: AsJson = False) -> None:
    """Change an account's role. It holds from the account's next request."""
    with connect() as api:
        user = api.patch(at("users", name), {"role": role})
    print_outcome(user, as_json, f"{user['name']} has the {user['role']} role.")


@users.command("password")
def set_password(name: Name, as_json: AsJson = False) -> None:
    """Set an account's password, and sign it out everywhere."""
    with connect() as api:
        user = api.patch(at("users", name), {"password": _password()})
    print_outcome(user, as_json, f"{user['name']} has a new password.")


@users.command("delete")
def delete_user(name: Name, as_json: AsJson = False) -> None:
    """Delete an account. The API tokens that it made go on working."""
    with connect() as api:
        api.delete(at("users", name))
    print_outcome({"deleted": name}, as_json, f"Deleted {name}.")


def _password() -> str:
    """Never a flag, which would show in the list of processes."""
    if not sys.stdin.isatty():
        return sys.stdin.readline().rstrip("\r\n")
    return str(typer.prompt("Password", hide_input=True, confirmation_prompt=True, err=True))


@tokens.command("list")
def list_tokens(as_json: AsJson = False) -> None:
    """List the API tokens, without their secrets."""
    columns = {**COLUMNS, "by": "created_by", "expires": "expires_at"}
    with connect() as api:
        print_listing(api.items("/tokens"), columns, as_json, "No tokens.")


@tokens.command("create")
def create_token(
    name: Name,
    role: Role = "viewer",
    ttl: Annotated[str | None, typer.Option(help="How long it works, such as 720h.")] = None,
    as_json: AsJson = False,
) -> None:
    """Create an API token, and print it this once."""
    with connect() as api:
        token = api.post("/tokens", {"name": name, "role": role, "ttl": ttl})
    print_outcome(token, as_json, token["token"])
    if not as_json:
        warn(f"It has the {token['role']} role. Keep it now: it is not shown again.")


@tokens.command("delete")
def delete_token(name: Name, as_json: AsJson = False) -> None:
    """Delete an API token. It stops working at once."""
    with connect() as api:
        api.delete(at("tokens", name))
    print_outcome({"deleted": name}, as_json, f"Deleted {name}.")
