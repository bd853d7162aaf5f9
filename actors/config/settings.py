"""Edits to the fleet's settings."""

from collections.abc import Mapping

from actors.config.draft import Draft, redacted, value_at
from actors.model.errors import Invalid
from actors.model.schema import leaves, nest, suggest, validate
from actors.model.settings import Setting, Settings

KEYS = dict(leaves(Settings))


def change(draft: Draft, values: Mapping[str, object]) -> None:
    """Stores settings by their dotted keys. None gives one back its default."""
    for key in values:
        if key not in KEYS:
            raise Invalid(f"unknown setting{suggest(key, KEYS)}", key)
    stored = draft.snapshot.stored_settings
    merged = {key: it.value for key, it in stored.items()} | dict(values)
    given = {key: value for key, value in merged.items() if value is not None}
    # Checked without the environment, which may hide a bad value today and be gone tomorrow.
    tidy = validate(Settings, nest(given)).model_dump(mode="json")
    put = [Setting(id=key, value=value_at(tidy, key)) for key in values if key in given]
    put = [it for it in put if stored.get(it.id) != it]
    unset = [stored[key] for key in values if key in stored and key not in given]
    if put or unset:
        draft.replace(put, unset)
    for it in put:
        draft.audit("setting.set", it.id, value=redacted(it.id, it.value))
    for it in unset:
        draft.audit("setting.unset", it.id)
