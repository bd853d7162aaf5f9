"""Flags made from a model, so that each field has one, with the field's own words as its help.

Values go to the controller as they were typed, and it checks them. '' gives a field its default.
"""

import inspect
import typing
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass
from typing import Annotated, Any, Literal, TypeVar

import typer
from pydantic.fields import FieldInfo

from actors.model.schema import Spec, leaves, nest
from zoomies.typed import pairs, words

F = TypeVar("F", bound=Callable[..., None])


@dataclass(frozen=True, slots=True)
class Flag:
    key: str
    names: Sequence[str]
    field: FieldInfo

    @property
    def parameter(self) -> str:
        return self.key.replace(".", "__")

    @property
    def kind(self) -> object:
        annotation = self.field.annotation
        return typing.get_origin(annotation) or annotation

    def declare(self) -> inspect.Parameter:
        names = [f"--{it}" for it in self.names]
        given: object = str | None
        if self.kind is bool:
            names, given = [f"{it}/{_opposite(it)}" for it in names], bool | None
        elif self.kind in (tuple, dict):
            given = list[str] | None
        option = typer.Option(
            *names,
            help=self.field.description,
            metavar=self._metavar(),
            show_default=False,
        )
        kind = inspect.Parameter.KEYWORD_ONLY
        return inspect.Parameter(
            self.parameter, kind, default=None, annotation=Annotated[given, option]
        )

    def read(self, typed: Any) -> object:
        if self.kind is dict:
            return pairs(typed, f"--{self.names[0]}")
        if self.kind is tuple:
            return words(typed)
        return None if typed == "" else typed

    def _metavar(self) -> str:
        annotation = self.field.annotation
        for it in (annotation, *typing.get_args(annotation)):
            if typing.get_origin(it) is Literal:
                return "|".join(typing.get_args(it))
        shapes: dict[object, str] = {dict: "K=V,…", tuple: "A,B", int: "N", bool: ""}
        return shapes.get(self.kind, "VALUE")


def _opposite(name: str) -> str:
    return name.replace("--no-", "--") if name.startswith("--no-") else f"--no-{name[2:]}"


class Flags:
    def __init__(
        self, model: type[Spec], short: Mapping[str, Sequence[str]], without: Collection[str] = ()
    ) -> None:
        """A field is `--its-dotted-key` with dashes, unless `short` gives its names."""
        self._flags = [
            Flag(key, short.get(key) or [key.replace(".", "-").replace("_", "-")], field)
            for key, field in leaves(model)
            if key not in without
        ]

    def __call__(self, command: F) -> F:
        """Declares the flags in place of a command's `**typed`."""
        signature = inspect.signature(command)
        *own, _ = signature.parameters.values()
        first = [it for it in own if it.kind is not it.KEYWORD_ONLY]
        parameters = [*first, *(it.declare() for it in self._flags), *own[len(first) :]]
        command.__signature__ = signature.replace(parameters=parameters)  # type: ignore[attr-defined]
        command.__annotations__ = {it.name: it.annotation for it in parameters}
        return command

    def fields(self, typed: Mapping[str, Any]) -> dict[str, Any]:
        """The request's body, which has only what was typed."""
        given = (it for it in self._flags if typed[it.parameter] not in (None, []))
        return nest({it.key: it.read(typed[it.parameter]) for it in given})
