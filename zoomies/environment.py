"""Settings from the environment: `a.b_c` is ZOOMIES_A_B_C, and a few have a shorter name too."""

import typing
from collections.abc import Mapping

from actors.config.draft import value_at
from actors.config.settings import KEYS
from actors.model.errors import Invalid
from actors.model.schema import nest, suggest, validate
from actors.model.settings import Settings
from zoomies.state_folder import default_state_dir
from zoomies.typed import pairs

__all__ = ["DATABASE_URL", "database_url", "default_state_dir", "settings_from", "variable_of"]

# Not among the settings, because those are kept in the database and shown by the API.
DATABASE_URL = "ZOOMIES_DATABASE_URL"
SHORT_FORMS = {"ZOOMIES_DOCKER_HOST": "agent.docker_host", "ZOOMIES_WORK_DIR": "agent.work_dir"}


def variable_of(key: str) -> str:
    return "ZOOMIES_" + key.upper().replace(".", "_")


VARIABLES = SHORT_FORMS | {variable_of(key): key for key in KEYS}  # Of two forms, the later wins.
_SECTIONS = tuple(variable_of(f"{section}.") for section in Settings.model_fields)


def settings_from(environ: Mapping[str, str]) -> dict[str, object]:
    """Checked values by dotted key. An empty variable is unset. Raises `Invalid`."""
    for name in environ:
        if name.startswith(_SECTIONS) and name not in VARIABLES:
            raise Invalid(f"is not a setting{suggest(name, VARIABLES)}", name)
    names = {key: name for name, key in VARIABLES.items() if environ.get(name)}
    typed = {key: _read(key, name, environ[name]) for key, name in names.items()}
    try:
        tidy = validate(Settings, nest(typed)).model_dump(mode="json")
    except Invalid as error:
        key = ".".join((error.field or "").split(".")[:2])
        raise Invalid(error.cause, names.get(key, variable_of(key))) from None
    return {key: value_at(tidy, key) for key in typed}


def database_url(environ: Mapping[str, str]) -> str | None:
    """None is SQLite. A misspelt name is refused, since it would start an empty fleet."""
    for name in environ:
        if name.startswith("ZOOMIES_DATABASE") and name != DATABASE_URL:
            raise Invalid(f"is not a setting; did you mean {DATABASE_URL!r}?", name)
    return environ.get(DATABASE_URL, "").strip() or None


def _read(key: str, name: str, text: str) -> object:
    return pairs([text], name) if typing.get_origin(KEYS[key].annotation) is dict else text
