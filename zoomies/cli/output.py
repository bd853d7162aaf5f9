"""What commands print: tables for people, JSON for scripts. Users' text stays plain text."""

import json
import sys
from collections.abc import Callable, Iterable, Mapping, Sequence
from datetime import UTC, datetime
from typing import Annotated, Any

import typer

from actors.model.errors import Invalid
from actors.model.units import format_duration, format_memory, parse_duration

AsJson = Annotated[bool, typer.Option("--json", help="Print JSON, for scripts.")]
DryRun = Annotated[bool, typer.Option("--dry-run", help="Show the outcome, and change nothing.")]
Confirm = Annotated[bool, typer.Option("--confirm", help="Save it even if that strands a pool.")]
Patience = Annotated[
    str | None, typer.Option(help="Stop a job that still runs after this long, such as 30m.")
]
Newest = Annotated[
    int | None, typer.Option(min=0, help="How many; 0 is all. A table has 50, and JSON has all.")
]
Columns = Mapping[str, str | Callable[[Any], object]]  # By heading: a key, or a function of a row.


def newest(limit: int | None, as_json: bool) -> int | None:
    """How many rows of a history to fetch. None is all."""
    return 50 if limit is None and not as_json else limit or None


def duration_of(typed: str, flag: str) -> float:
    try:
        return parse_duration(typed)
    except ValueError as error:
        raise Invalid(str(error), flag) from None


def plain(text: str) -> str:
    """Spells out whatever a terminal would act on instead of showing."""
    if text.isprintable():
        return text
    return "".join(it if it.isprintable() else ascii(it)[1:-1] for it in text)


def say(text: str = "") -> None:
    typer.echo("\n".join(map(plain, text.expandtabs().split("\n"))))


def warn(text: str) -> None:
    typer.echo("\n".join(map(plain, text.split("\n"))), err=True)


def print_json(value: object) -> None:
    typer.echo(json.dumps(value, indent=2 if sys.stdout.isatty() else None))


def cell(value: object) -> str:
    match value:
        case bool():
            return "yes" if value else "no"
        case float():
            return f"{value:.10g}"
        case dict() if value:
            return ",".join(f"{plain(key)}={cell(it)}" for key, it in value.items())
        case list() | tuple() if value:
            return ",".join(map(cell, value))
        case None | "" | dict() | list() | tuple():
            return "-"
    return plain(str(value))


def print_table(rows: Iterable[Any], columns: Columns) -> None:
    """Nothing is cut or wrapped, so that a row is a line to `grep` too."""
    from rich.cells import cell_len

    body = [
        [cell(row[it] if isinstance(it, str) else it(row)) for it in columns.values()]
        for row in rows
    ]
    lines = [[heading.upper() for heading in columns], *body]
    widths = [max(map(cell_len, column)) for column in zip(*lines, strict=True)]
    padded = [
        "  ".join(it + " " * (width - cell_len(it)) for it, width in zip(line, widths, strict=True))
        for line in lines
    ]
    typer.secho(padded[0].rstrip(), bold=True)
    typer.echo("".join(line.rstrip() + "\n" for line in padded[1:]), nl=False)


def print_listing(rows: Sequence[Any], columns: Columns, as_json: bool, empty: str) -> None:
    if as_json:
        print_json(rows)
    elif rows:
        print_table(rows, columns)
    else:
        say(empty)


def print_record(record: Mapping[str, Any], as_json: bool = False) -> None:
    """One line for each value, under its dotted key."""
    if as_json:
        return print_json(record)
    lines = dict(_flat(record, ""))
    width = max(map(len, lines), default=0)
    return say("\n".join(f"{key:{width}}  {cell(value)}" for key, value in lines.items()))


def _flat(record: Mapping[str, Any], prefix: str) -> Iterable[tuple[str, object]]:
    for key, value in record.items():
        if isinstance(value, dict) and value:
            yield from _flat(value, f"{prefix}{key}.")
        else:
            yield plain(prefix + key), value


def print_outcome(value: object, as_json: bool, sentence: str) -> None:
    if as_json:
        print_json(value)
    else:
        say(sentence)


def print_problems(problems: Iterable[Mapping[str, Any]]) -> None:
    for it in problems:
        say(f"{it['severity']}: {plain(it['title'])} [{it['code']}]")
        say(f"  {plain(it['detail'])}\n  Fix: {plain(it['fix'])}")


def size(cpus: float | None, memory_mb: int | None) -> str:
    figures = cpus and f"{cpus:g} CPU", memory_mb and format_memory(memory_mb)
    return ", ".join(it for it in figures if it)


def span(seconds: float | None) -> str:
    """Coarser as it grows, since nobody reads the seconds of an hour."""
    if seconds is None:
        return ""
    step = 0.1 if seconds < 1 else 1 if seconds < 3600 else 60
    return format_duration(round(max(seconds, 0) / step) * step)


def ago(moment: str | None) -> str:
    if not moment:
        return ""
    return span((datetime.now(UTC) - datetime.fromisoformat(moment)).total_seconds() // 1)
