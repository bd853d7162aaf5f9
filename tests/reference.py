"""Writes docs/reference.md from the models: python -m tests.reference"""

import json
import re
import typing
from importlib import import_module
from pathlib import Path

from pydantic import BaseModel, TypeAdapter

from actors.model.schema import leaves
from actors.problems.codes import CODES

PAGE = Path(__file__).resolve().parents[1] / "docs/reference.md"
SECTIONS = {
    "Settings": (
        "settings.Settings",
        "Later wins: the default, the stored value (`zoomies config set`, `apply`), the "
        "environment.\nThe setting `a.b_c` is the variable `ZOOMIES_A_B_C`.\n\nEach agent reads "
        "`agent.*` as it starts, from its own environment. Stored values reach only the\n"
        "controller's own agent and the simulator's.",
    ),
    "Pools": ("pool.PoolSpec", "Fields of `[[pools]]` and of `/api/v1/pools`."),
    "Hosts": ("host.HostSpec", "Fields of `[[hosts]]` and of `/api/v1/hosts`."),
    "Routes": ("route.RouteSpec", "Fields of `[[routes]]` and of `/api/v1/routes`."),
    "Installations": ("installation.InstallationSpec", "Fields of `/api/v1/installations`."),
}


def default_of(field):
    if field.is_required():
        return "required"
    value = field.get_default(call_default_factory=True)
    if value in (None, "", (), {}) or isinstance(value, BaseModel):
        return ""
    plain = TypeAdapter(field.rebuild_annotation()).dump_python(value, mode="json", warnings=False)
    return f"`{plain if isinstance(plain, str) else json.dumps(plain)}`"


def choices(annotation):
    if typing.get_origin(annotation) is typing.Literal:
        return list(typing.get_args(annotation))
    return [it for part in typing.get_args(annotation) for it in choices(part)]


def table(headings, rows):
    lines = [headings, ["---"] * len(headings), *rows]
    return "\n".join("| " + " | ".join(" ".join(it.split()) for it in row) + " |" for row in lines)


def fields_of(name):
    module, _, attribute = name.partition(".")
    for key, field in leaves(getattr(import_module(f"actors.model.{module}"), attribute)):
        options = ", ".join(f"`{it}`" for it in choices(field.annotation))
        meaning = (field.description or "") + (f" One of {options}." if options else "")
        yield f"`{key}`", default_of(field), meaning


def page():
    parts = [
        "# Reference",
        "`make reference` writes this page from the models. Durations read like `90s` or `1h30m`, "
        "and MB\nmeans MiB.",
    ]
    for title, (model, lead) in SECTIONS.items():
        parts += [f"## {title}", lead, table(["Key", "Default", "Meaning"], fields_of(model))]
    codes = (
        (f"`{code}`", it.severity, re.sub(r"\{[^}]*\}", "…", it.title))
        for code, it in sorted(CODES.items())
    )
    parts += [
        "## Problems",
        "`zoomies problems` lists those that stand, each with its evidence and fix. They clear by\n"
        "themselves. Some become errors while jobs wait on them.",
        table(["Code", "Usual severity", "Title"], codes),
    ]
    return "\n\n".join(parts) + "\n"


if __name__ == "__main__":
    PAGE.write_text(page())
