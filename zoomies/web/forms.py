"""A form over one of the models that operators fill in.

It carries the text that each field had when it was opened, so a save sends only what its user
changed, and can tell what somebody else changed meanwhile.
"""

import json
import typing
from collections.abc import Awaitable, Callable, Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from functools import cache
from typing import Any, Literal, TypeVar

from pydantic import BaseModel, SecretStr, TypeAdapter
from pydantic.fields import FieldInfo

from actors.model.errors import Invalid, Refused
from actors.model.schema import leaves, nest
from zoomies.typed import words

T = TypeVar("T")
Kind = Literal["text", "secret", "switch", "choice", "list", "table"]
IN_GIGABYTES = ("cache.size_limit",)
GIGABYTE = 1 << 30
_TEXTS = TypeAdapter(dict[str, str])
_SPELLINGS = {"cpu": "CPU", "cpus": "CPUs", "mb": "(MB)", "gb": "(GB)", "url": "URL", "api": "API"}


@dataclass(frozen=True, slots=True)
class Control:
    key: str
    kind: Kind
    label: str
    hint: str
    choices: tuple[str, ...]  # An empty one leaves the field unset.
    default: object


@cache
def controls_of(model: type[BaseModel]) -> dict[str, Control]:
    return {key: _control(key, field) for key, field in leaves(model)}


def defaults_of(model: type[BaseModel]) -> dict[str, Any]:
    return model.model_construct().model_dump(mode="json")


def _control(key: str, field: FieldInfo) -> Control:
    parts = list(_parts(field.annotation))
    origins = [typing.get_origin(it) for it in parts]
    choices = tuple(str(it) for it in parts if isinstance(it, str))
    kind: Kind = "text"
    if field.annotation is bool:
        kind = "switch"
    elif dict in origins:
        kind = "table"
    elif tuple in origins:
        kind = "list"
    elif SecretStr in parts:
        kind = "secret"
    elif (choices and str not in parts) or bool in parts:
        kind, choices = "choice", ("",) * (type(None) in parts) + (choices or ("true", "false"))
    label = " ".join(_SPELLINGS.get(it, it) for it in key.rpartition(".")[2].split("_"))
    hint = " ".join((field.description or "").split())
    return Control(key, kind, label[0].upper() + label[1:], hint, choices, field.default)


def _parts(annotation: object) -> Iterator[object]:
    yield annotation
    arguments = typing.get_args(annotation)
    for it in arguments[:1] if typing.get_origin(annotation) is typing.Annotated else arguments:
        yield from _parts(it)


def text_of(control: Control, value: Any) -> str:
    if isinstance(value, bool):
        return json.dumps(value)
    if value is None or control.kind == "secret" or (value == 0 and control.default == 0):
        return ""
    if control.kind == "table":
        return "\n".join(f"{name}={it}" for name, it in value.items())
    if control.kind == "list":
        return ", ".join(value)
    if control.key in IN_GIGABYTES:
        value /= GIGABYTE
    return f"{value:.10g}" if isinstance(value, float) else str(value)


def value_of(control: Control, text: str) -> object:
    """The model does the checking. An empty field is None, which gives it back its default."""
    if not text:
        return None
    if control.kind == "list":
        return words([text])
    if control.kind == "table":
        lines = [it.partition("=") for it in text.split("\n") if it.strip()]
        if not all(sign for _, sign, _ in lines):
            raise Invalid("write one name=value on each line", control.key)
        return {name.strip(): value.strip() for name, _, value in lines}
    if control.key in IN_GIGABYTES:
        try:
            return round(float(text) * GIGABYTE)
        except (ValueError, OverflowError):
            raise Invalid("must be a number of gigabytes, with no unit", control.key) from None
    return text


class Form:
    def __init__(
        self, model: type[BaseModel], stored: Mapping[str, Any], sent: Mapping[str, str]
    ) -> None:
        """`stored` is the document as JSON, and `sent` is empty while the form is being opened."""
        self.controls = controls_of(model)
        self.stored = {key: text_of(it, _at(stored, key)) for key, it in self.controls.items()}
        self.opened = dict(self.stored)
        with suppress(ValueError):
            kept = _TEXTS.validate_json(sent.get("_opened", "{}"))
            self.opened = {key: kept.get(key, it) for key, it in self.stored.items()}
        self.texts = {
            key: _tidy(self.controls[key], sent[key]) if key in sent else text
            for key, text in self.opened.items()
        }
        self.touched = set(sent.get("_touched", "").split())
        self.errors: dict[str, str] = {}
        self.refusal = ""  # One that is no single field's fault.
        self.question = ""  # Why it should not be saved, if it still can be.
        self.locked: set[str] = set()  # Shown, and not to be edited.
        self._drawn: set[str] = set()

    @property
    def wrong(self) -> bool:
        return bool(self.errors or self.refusal or self.question)

    @property
    def edited(self) -> list[str]:
        return [key for key, text in self.texts.items() if text != self.opened[key]]

    @property
    def overtaken(self) -> list[str]:
        """The fields that somebody else changed while this form was open."""
        return [key for key, text in self.stored.items() if text != self.opened[key]]

    def offer(self, key: str, text: object) -> None:
        """Fills in a field, unless its user has typed there."""
        if key not in self.touched:
            self.texts[key] = str(text)

    def draw(self, key: str) -> Control:
        self._drawn.add(key)
        return self.controls[key]

    def undrawn(self, keys: list[str]) -> list[str]:
        """So that a field that is new to the model has a control before it has a place."""
        return [key for key in keys if key not in self._drawn]

    def values(self, keys: list[str] | None = None) -> dict[str, Any]:
        """By dotted key. Of the edited fields, unless others are named."""
        keys = self.edited if keys is None else keys
        return {key: value_of(self.controls[key], self.texts[key]) for key in keys}

    def patch(self) -> dict[str, Any]:
        return nest(self.values())

    def filled(self) -> dict[str, Any]:
        """All that is not blank, for something new."""
        return nest(self.values([key for key, text in self.texts.items() if text]))

    @contextmanager
    def catching(self) -> Iterator[None]:
        """Shows a refusal on the form, which keeps what was typed."""
        try:
            yield
        except Refused as refusal:
            self.blame(refusal)

    async def rehearse(
        self, attempt: Callable[[dict[str, Any], bool], Awaitable[T]], keys: list[str]
    ) -> T | None:
        """Finds every mistake, by leaving out each field that is refused and trying again.

        `attempt` is given a patch, and whether a question about it has been answered.
        """
        while True:
            try:
                return await attempt(nest(self.values(keys)), bool(self.question))
            except Refused as refusal:
                asked, blamed = self.question, self.blame(refusal)
                left = [key for key in keys if key not in blamed]
                if blamed and left == keys:  # A field that was left alone: a neighbour needs it.
                    left = [it for it in keys if it.split(".")[0] != blamed[0].split(".")[0]]
                if left == keys and self.question == asked:
                    return None
                keys = left

    def blame(self, refusal: Refused) -> list[str]:
        """Returns the fields that the refusal is about."""
        if refusal.code == "pool.stranded":
            self.question = refusal.message.partition(" To save anyway")[0]
            return []
        place = (refusal.field or "").partition("[")[0]
        blamed = [
            key
            for key in self.controls
            if f"{key}.".startswith(f"{place}.") or place.startswith(f"{key}.")
        ]
        if not blamed:
            self.refusal = refusal.message
            return []
        key = next((it for it in blamed if it in self.edited), blamed[0])
        cause = getattr(refusal, "cause", refusal.message)
        self.errors.setdefault(key, f"this {cause}" if cause.startswith(("is ", "has ")) else cause)
        return blamed


def _at(tree: Any, key: str) -> Any:
    for step in key.split("."):
        tree = tree.get(step) if tree else None
    return tree


def _tidy(control: Control, text: str) -> str:
    text = text.replace("\r\n", "\n")
    return text if control.key.endswith("password") else text.strip()


def drop_missing(typed: dict[str, str | None] | None, stored: Mapping[str, str]) -> None:
    """A form lists every variable, so one whose line was deleted is to be removed."""
    if typed is not None:
        typed |= {name: None for name in stored if name not in typed}
