"""The base of everything that an operator types, and the wording of their mistakes.

One model gives a setting its TOML key, REST field, flag, environment variable and reference entry.
"""

import difflib
import typing
from collections.abc import Iterable, Iterator, Mapping
from typing import Annotated, Any, TypeVar

from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    PlainSerializer,
    ValidationError,
    WithJsonSchema,
)
from pydantic.fields import FieldInfo
from pydantic_core import ErrorDetails

from actors.model.errors import Invalid
from actors.model.units import format_duration, parse_duration

LEAST_CPUS = 0.25
LEAST_MEMORY_MB = 512
MOST = 1_000_000_000


class Spec(BaseModel):
    model_config = ConfigDict(
        frozen=True,
        extra="forbid",
        allow_inf_nan=False,
        use_attribute_docstrings=True,
        hide_input_in_errors=True,
        defer_build=True,
    )


S = TypeVar("S", bound=BaseModel)


def _no_switch(value: object) -> object:
    if isinstance(value, bool):
        raise ValueError("must be a number, not true or false")
    return value


def _runner_cpus(cpus: float) -> float:
    if 0 < cpus < LEAST_CPUS:
        raise ValueError(f"{cpus:g} is under the least that a runner can use, {LEAST_CPUS} CPU")
    return round(cpus, 2)


def megabytes(least: int) -> AfterValidator:
    """Refuses a figure so small that it was probably meant as gigabytes. Zero means unset."""

    def check(mb: int) -> int:
        if 0 < mb < least:
            raise ValueError(
                f"{mb} MB is under the least of {least} MB; for {mb} GB write {mb * 1024}"
            )
        return mb

    return AfterValidator(check)


def _printable(text: str) -> str:
    if not text.strip() or not text.isprintable():
        raise ValueError("must be one line of printable text, and not blank")
    return text


def _variable(name: str) -> str:
    if not name or "=" in name or not name.isprintable():
        raise ValueError("is not the name of an environment variable")
    return name


Duration = Annotated[
    float,
    BeforeValidator(parse_duration),
    PlainSerializer(format_duration, str),
    WithJsonSchema({"type": "string", "examples": ["90s", "1h30m"]}),
]
Whole = Annotated[int, Field(ge=-MOST, le=MOST), BeforeValidator(_no_switch)]
Count = Annotated[int, Field(ge=0, le=MOST), BeforeValidator(_no_switch)]
Positive = Annotated[int, Field(ge=1, le=MOST), BeforeValidator(_no_switch)]
Cpus = Annotated[float, Field(ge=0, le=100_000), BeforeValidator(_no_switch)]
RunnerCpus = Annotated[Cpus, AfterValidator(_runner_cpus)]
RunnerMemory = Annotated[Count, megabytes(LEAST_MEMORY_MB)]
FolderSize = Annotated[Count, megabytes(64)]
Name = Annotated[str, Field(max_length=64), AfterValidator(_printable)]
Label = Annotated[str, Field(max_length=256), AfterValidator(_printable)]
Labels = Annotated[dict[Label, Annotated[str, Field(max_length=256)]], Field(max_length=100)]
Environment = Annotated[
    dict[Annotated[str, AfterValidator(_variable)], Annotated[str, Field(pattern=r"^[^\x00]*$")]],
    Field(max_length=1000),
]


def validate(model: type[S], data: object, place: str = "") -> S:
    """Builds a model, or raises `Invalid` with the mistake's place and the nearest spelling."""
    try:
        return model.model_validate(data)
    except ValidationError as failure:
        # A misspelt key also shows as a missing one, and the misspelling is the cause.
        error = min(failure.errors(), key=lambda it: it["type"] != "extra_forbidden")
        cause, path = _explain(model, error), error["loc"]
        if isinstance(inner := error.get("ctx", {}).get("error"), Misfit):
            path = (*path, inner.field)
        raise Invalid(
            one_line(cause, 500), (place + _place(data, path)).lstrip(".") or None
        ) from None


def _place(data: Any, path: Iterable[str | int]) -> str:
    """An entry of a list goes by its name, where it has one."""
    place = ""
    for step in path:
        if isinstance(step, int):
            data = data[step] if isinstance(data, list | tuple) else None
            name = data.get("name") if isinstance(data, Mapping) else None
            place += f"[{one_line(name, 64) if name and isinstance(name, str) else step}]"
        elif step != "[key]":
            data = data.get(step) if isinstance(data, Mapping) else None
            place += f".{one_line(step, 100)}"
    return place


def one_line(text: str, most: int = 300) -> str:
    """Someone else's text, made short and safe to show in a terminal or a log."""
    if len(text) > most:
        text = text[: most - 1] + "…"
    return text if text.isprintable() else "".join(it if it.isprintable() else " " for it in text)


class Misfit(ValueError):
    """Raised by a check across fields, to blame one of them."""

    def __init__(self, field: str, message: str) -> None:
        super().__init__(message)
        self.field = field


def _explain(model: type[BaseModel], error: ErrorDetails) -> str:
    *path, last = error["loc"] or ("",)
    match error["type"]:
        case "extra_forbidden":
            for step in path:
                if isinstance(step, str):
                    model = inner_model(model.model_fields[step].annotation) or model
            keys = [field.alias or name for name, field in model.model_fields.items()]
            keys += (key for key, _ in leaves(model) if "." in key)
            return f"unknown key{suggest(str(last), keys) or _choices(keys)}"
        case "literal_error":
            choices = [
                it.strip("'") for it in error["ctx"]["expected"].replace(" or ", ", ").split(", ")
            ]
            return f"must be one of {', '.join(choices)}{suggest(str(error['input']), choices)}"
        case "value_error":
            return str(error["ctx"]["error"])
        case "missing":
            return "is required"
        case "model_type" | "dict_type":
            return "must be a table of keys and values"
        case "tuple_type" if isinstance(error["input"], Mapping) and len(path) < 2:
            return (
                f"must be a list; in TOML, head each entry [[{'.'.join(map(str, error['loc']))}]]"
            )
        case "tuple_type" | "list_type":
            return 'must be a list, such as ["a", "b"]'
        case "int_parsing" | "int_from_float" if str(last).endswith("_mb"):
            return "must be a whole number of megabytes with no unit, such as 4096 for 4 GB"
        case "int_parsing" | "int_from_float" | "int_type":
            return "must be a whole number, with no unit"
        case "float_parsing" | "float_type":
            return "must be a number, with no unit"
        case "bool_parsing" | "bool_type":
            return "must be true or false"
        case "string_type":
            return "must be text, in quotes"
        case "too_long":
            return f"has more than the limit of {error['ctx']['max_length']} entries"
        case _:
            return error["msg"].replace("Input should", "must", 1)


def _choices(keys: list[str]) -> str:
    own = [it for it in keys if "." not in it]
    return f"; the keys here are {', '.join(own)}" if len(own) <= 16 else ""


def suggest(typed: str, known: Iterable[str]) -> str:
    """`; did you mean …?`, or nothing when no known word is near."""
    spellings: dict[str, str] = {}
    for word in known:
        spellings.setdefault(word.lower(), word)
        spellings.setdefault(word.lower().rpartition(".")[2], word)
    near = difflib.get_close_matches(typed[:100].lower(), spellings, 1, 0.55)
    near = near or [it for it in spellings if typed and it.startswith(typed.lower())]
    return f"; did you mean {spellings[near[0]]!r}?" if near else ""


def inner_model(annotation: object) -> type[BaseModel] | None:
    if typing.get_origin(annotation) is None and isinstance(annotation, type):
        return annotation if issubclass(annotation, BaseModel) else None
    return next(filter(None, map(inner_model, typing.get_args(annotation))), None)


def leaves(model: type[BaseModel], prefix: str = "") -> Iterator[tuple[str, FieldInfo]]:
    """Every field that holds a value, by its dotted key."""
    for name, field in model.model_fields.items():
        if inner := inner_model(field.annotation):
            yield from leaves(inner, f"{prefix}{name}.")
        else:
            yield prefix + name, field


def nest(flat: Mapping[str, object]) -> dict[str, Any]:
    """Turns dotted keys into nested tables."""
    tree: dict[str, Any] = {}
    for key, value in flat.items():
        *path, last = key.split(".")
        table = tree
        for step in path:
            table = table.setdefault(step, {})
        table[last] = value
    return tree


def patched(
    model: type[BaseModel], old: Mapping[str, Any], patch: Mapping[str, Any]
) -> dict[str, Any]:
    """Applies an edit: an absent key keeps its value, and null gives it back its default."""
    new = dict(old)
    for key, value in patch.items():
        field = model.model_fields.get(key)
        inner = field and inner_model(field.annotation)
        if value is None and field:
            new.pop(key, None)
        elif inner and isinstance(value, Mapping):
            new[key] = patched(inner, old.get(key) or {}, value)
        else:
            new[key] = value
    return new
