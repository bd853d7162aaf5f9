"""/etc/wsl.conf, whose `[boot]` section is edited a line at a time so that the rest stays as is."""

import re
from pathlib import Path

from zoomies.install.places import system_path
from zoomies.private_files import write_durably


def conf_file() -> Path:
    return system_path("/etc/wsl.conf")


def boot_value(key: str) -> str:
    lines = _lines()
    place = _find(lines, key)[1]
    return "" if place is None else lines[place].partition("=")[2].strip()


def set_boot_value(key: str, value: str) -> None:
    """The file as it was before the first edit is kept beside it."""
    file, lines = conf_file(), _lines()
    backup = file.with_name("wsl.conf.zoomies-bak")
    if file.exists() and not backup.exists():
        write_durably(backup, file.read_bytes(), 0o644)
    match _find(lines, key):
        case _, int(place):
            lines[place] = f"{key}={value}"
        case int(heading), _:
            lines.insert(heading + 1, f"{key}={value}")
        case _:
            lines += ["[boot]", f"{key}={value}"]
    write_durably(file, "".join(f"{it}\n" for it in lines).encode(errors="surrogateescape"), 0o644)


def chained(theirs: str, ours: str) -> str:
    """A boot command that runs ours after the one that was there, with its comment kept."""
    parts = re.fullmatch(r'((?:"(?:\\.|[^"\\])*"|[^"#])*)(.*)', theirs)
    assert parts
    command, comment = parts[1].strip(), parts[2] and f" {parts[2]}"
    quote = '"' if command.endswith('"') and command.count('"') - command.count('\\"') == 2 else ""
    if quote and command.startswith(quote):
        command = command[1:-1]
    else:
        quote = ""
    command = command.rstrip("; ")
    joint = " " if command.endswith("&") else "; " if command else ""
    return f"{quote}{command}{joint}{ours}{quote}{comment}"


def _lines() -> list[str]:
    file = conf_file()
    return file.read_text("utf-8", "surrogateescape").splitlines() if file.exists() else []


def _find(lines: list[str], key: str) -> tuple[int | None, int | None]:
    """The line of the section's heading, and that of the key."""
    heading, inside = None, False
    for number, line in enumerate(lines):
        if section := re.match(r"\s*\[(.*?)\]", line):
            inside = section[1].strip().lower() == "boot"
            heading = number if inside else heading
        elif inside and "=" in line and line.partition("=")[0].strip().lower() == key:
            return heading, number
    return heading, None
