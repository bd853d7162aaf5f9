"""`zoomies backup`, `restore` and `db`. They work on the controller's machine, not through it."""

import os
from pathlib import Path
from typing import Annotated

import typer

from actors.model.errors import Invalid
from zoomies.cli.main import group
from zoomies.cli.output import AsJson, print_outcome
from zoomies.environment import DATABASE_URL, database_url
from zoomies.state_folder import default_state_dir
from zoomies.store import maintenance
from zoomies.store.backup import OTHER_SECRETS
from zoomies.store.key import KEY

app = group("Move the fleet to PostgreSQL, or change the key that seals its credentials.")
StateDir = Annotated[Path | None, typer.Option(help="The controller's state folder.")]


def backup(
    file: Annotated[
        Path | None, typer.Argument(help="A new file. By default, one in the state folder.")
    ] = None,
    state_dir: StateDir = None,
    as_json: AsJson = False,
) -> None:
    """Write the database, its keys and the admin token to one file. The controller may run."""
    path = maintenance.backup(state_dir or default_state_dir(), database_url(os.environ), file)
    sentence = f"Wrote {path}. It opens the fleet's credentials, so keep it private."
    print_outcome({"file": str(path)}, as_json, sentence)


def restore(
    file: Annotated[Path, typer.Argument(exists=True, dir_okay=False, help="A backup.")],
    state_dir: StateDir = None,
    force: Annotated[bool, typer.Option("--force", help="Replace a fleet that is there.")] = False,
    as_json: AsJson = False,
) -> None:
    """Put a backup in place. Stop the controllers first."""
    url = database_url(os.environ)
    kept = maintenance.restore(state_dir or default_state_dir(), url, file, force)
    sentence = f"Restored {file}." + (f" What it replaced is kept in {kept}." if kept else "")
    sentence += f" Copy {', '.join((KEY, *OTHER_SECRETS))} to each standby." if url else ""
    print_outcome({"replaced": kept and str(kept)}, as_json, sentence)


@app.command()
def copy(
    to: Annotated[
        str | None,
        typer.Option(metavar="URL", help=f"An empty database. By default, {DATABASE_URL}."),
    ] = None,
    state_dir: StateDir = None,
    as_json: AsJson = False,
) -> None:
    """Copy the fleet from SQLite to PostgreSQL. Stop the controller first."""
    if not (url := to or database_url(os.environ)):
        raise Invalid(f"set {DATABASE_URL} to the PostgreSQL database, or give --to")
    rows = maintenance.copy_to_postgres(state_dir or default_state_dir(), url)
    sentence = f"Copied {sum(rows.values())} rows. Start the controller with {DATABASE_URL} set."
    print_outcome({"rows": rows}, as_json, sentence)


@app.command()
def rotate_key(state_dir: StateDir = None, as_json: AsJson = False) -> None:
    """Seal the stored credentials with a new key. Stop the controllers first."""
    url = database_url(os.environ)
    count = maintenance.rotate_key(state_dir or default_state_dir(), url)
    sentence = f"Sealed {count} records with a new key."
    sentence += f" Copy {KEY} to each standby." if url else ""
    print_outcome({"sealed": count}, as_json, sentence)
