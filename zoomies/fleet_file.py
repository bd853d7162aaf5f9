"""Reads and writes the fleet file's TOML. A mistake is `Invalid`, and names its key or its line."""

import tomllib
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import tomli_w

from actors.model.errors import Invalid
from actors.model.fleet_file import FleetFile
from actors.model.schema import one_line, validate

LARGEST_MB = 4
LARGEST = LARGEST_MB << 20


def read(path: Path) -> FleetFile:
    try:
        with path.open("rb") as file:
            content = file.read(LARGEST + 1)
    except OSError as error:
        raise Invalid(f"cannot read {path}: {error.strerror}") from None
    try:
        return parse(content)
    except Invalid as error:
        raise Invalid(f"{path}: {error.message}") from None


def parse(content: bytes) -> FleetFile:
    if len(content) > LARGEST:
        raise Invalid(f"a fleet file is at most {LARGEST_MB} MB; write like hosts once, with count")
    try:
        tables = tomllib.loads(content.decode("utf-8-sig"))
    except UnicodeDecodeError as error:
        line = error.object.count(b"\n", 0, error.start) + 1
        raise Invalid(
            f"line {line} is not UTF-8, which TOML needs; the file may be UTF-16 or a Windows "
            "code page, so save it again as UTF-8"
        ) from None
    except ValueError as error:
        last = f"at the end, line {len(content.splitlines())}"
        cause = str(error).replace("at end of document", last)
        raise Invalid(f"this is not valid TOML: {one_line(cause)}") from None
    except RecursionError:
        raise Invalid("its lists or tables are nested too deeply to be a fleet file") from None
    return validate(FleetFile, tables)


def render(tables: Mapping[str, Any]) -> str:
    return tomli_w.dumps(tables)
