"""`zoomies installations`. Secrets are read from files, since arguments show in `ps`."""

import secrets
from pathlib import Path
from typing import Annotated, Any

import typer

from actors.model.errors import Invalid, Refused
from zoomies.cli.client import at, connect
from zoomies.cli.main import group
from zoomies.cli.output import (
    AsJson,
    Columns,
    ago,
    print_json,
    print_listing,
    print_outcome,
    print_record,
    say,
    warn,
)

app = group("Connect GitHub organisations and repositories.")
Target = Annotated[str, typer.Argument(help="An installation's target or id.")]
ApiUrl = Annotated[str | None, typer.Option(help="The REST API, for GitHub Enterprise Server.")]
SecretFile = Annotated[
    Path | None, typer.Option(help="A file with the secret that signs its webhooks.")
]
HookId = Annotated[
    int | None, typer.Option(help="The id of the target's webhook, to catch up after downtime.")
]
TokenFile = Annotated[Path | None, typer.Option(help="A file with a personal access token.")]
AppId = Annotated[int | None, typer.Option(help="A GitHub App's id, in place of a token.")]
KeyFile = Annotated[Path | None, typer.Option(help="A file with the App's private key.")]
AllowPublic = Annotated[
    bool | None,
    typer.Option(help="Serve public repositories, and so strangers' pull requests."),
]
LONGEST_SECRET = 20_000
COLUMNS: Columns = {
    "target": "target",
    "id": "id",
    "credential": "credential",
    "pools": "pools",
    "polled": lambda it: ago(it["polled_at"]),
    "state": lambda it: _trouble(it) or "ok",
}


@app.command()
def add(
    target: Annotated[str, typer.Option(help="An organisation, or OWNER/REPO.")],
    webhook_secret_file: SecretFile = None,
    token_file: TokenFile = None,
    app_id: AppId = None,
    private_key_file: KeyFile = None,
    api_url: ApiUrl = None,
    allow_public: AllowPublic = None,
    hook_id: HookId = None,
    as_json: AsJson = False,
) -> None:
    """Connect an organisation or a repository, with a token or with an App."""
    fields = _given(target=target, api_url=api_url, app_id=app_id, allow_public=allow_public)
    fields |= _given(hook_id=hook_id, webhook_secret=secrets.token_hex(20))
    fields |= _secrets(
        webhook_secret=webhook_secret_file, token=token_file, private_key=private_key_file
    )
    with connect() as api:
        added = api.post("/installations", fields)
        path = api.get("/settings/github.webhook_path")["value"]
        try:
            trouble = _trouble(api.post(f"{at('installations', added['id'])}/verify"))
        except Refused as refusal:
            trouble = refusal.message
    sentence = f"Added {target}. Have GitHub send its workflow_job webhooks to {api.url}{path}"
    if not webhook_secret_file:
        sentence = f"Added {target}. It takes no webhooks, so jobs come by scale set or by polling."
    print_outcome(added, as_json, sentence)
    if trouble:
        warn(f"It does not work yet. {trouble}")


@app.command("list")
def list_installations(as_json: AsJson = False) -> None:
    """List the installations."""
    with connect() as api:
        found = api.items("/installations")
    print_listing(found, COLUMNS, as_json, "No installations. See `zoomies installations add`.")


@app.command()
def get(installation: Target, as_json: AsJson = False) -> None:
    """Show an installation."""
    with connect() as api:
        print_record(api.get(at("installations", installation)), as_json)


@app.command()
def verify(installation: Target, as_json: AsJson = False) -> None:
    """Check the credential, its permissions and the runner groups."""
    with connect() as api:
        probed = api.post(f"{at('installations', installation)}/verify")
    if as_json:
        print_json(probed)
    if trouble := " ".join(filter(None, (_trouble(probed), *probed["warnings"]))):
        raise Refused("installation.unhealthy", trouble)
    if not as_json:
        say(f"{probed['target']} is connected, and has every permission that was checked.")


@app.command()
def edit(
    installation: Target,
    webhook_secret_file: SecretFile = None,
    token_file: TokenFile = None,
    app_id: AppId = None,
    private_key_file: KeyFile = None,
    api_url: ApiUrl = None,
    allow_public: AllowPublic = None,
    hook_id: HookId = None,
    as_json: AsJson = False,
) -> None:
    """Replace an installation's credentials, or change what it serves."""
    patch = _given(api_url=api_url, app_id=app_id, allow_public=allow_public, hook_id=hook_id)
    patch |= _secrets(
        webhook_secret=webhook_secret_file, token=token_file, private_key=private_key_file
    )
    if not patch:
        raise Invalid("nothing to change: see `zoomies installations edit --help` for the flags")
    with connect() as api:
        edited = api.patch(at("installations", installation), patch)
    print_outcome(edited, as_json, f"Changed {edited['target']}.")


@app.command()
def delete(installation: Target, as_json: AsJson = False) -> None:
    """Disconnect an installation that has no pools."""
    with connect() as api:
        api.delete(at("installations", installation))
    print_outcome({"deleted": True}, as_json, f"Deleted installation {installation}.")


def _trouble(installation: dict[str, Any]) -> str:
    lacks = ", ".join(installation["missing"])
    return installation["error"] or (
        lacks and f"The credential lacks {lacks}. Grant that on GitHub."
    )


def _given(**values: Any) -> dict[str, Any]:
    return {key: value for key, value in values.items() if value is not None}


def _secrets(**files: Path | None) -> dict[str, str]:
    return {key: read_secret(key, path) for key, path in _given(**files).items()}


def read_secret(key: str, path: Path) -> str:
    """The path is not repeated in an error, in case the secret itself was typed for it."""
    flag = f"--{key.replace('_', '-')}-file"
    try:
        with path.open(encoding="utf-8-sig") as file:
            text = file.read(LONGEST_SECRET + 1)
    except OSError as error:
        raise Invalid(f"cannot be read ({error.strerror}); give a file's path", flag) from None
    except UnicodeError:
        raise Invalid("is not UTF-8 text; give the file that holds the secret", flag) from None
    if not text.strip() or len(text) > LONGEST_SECRET:
        raise Invalid(f"must hold the secret alone, in 1 to {LONGEST_SECRET} characters", flag)
    return text.strip()
