"""The templates, and how they write sizes, times and sentences."""

import json
import re
from collections.abc import Sequence
from datetime import datetime
from functools import cache, partial
from urllib.parse import quote

from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup, escape

from actors.model.installation import Installation
from actors.model.pool import Pool
from actors.model.settings import Settings
from actors.model.units import format_duration, format_memory
from actors.runtime import now
from actors.sizing.bursts import cpu_mode, memory_mode
from zoomies.api.views.common import iso

_TONES = {
    "good": ("healthy", "success", "ready", "idle", "ok", "open", "home", "boosted", "updated"),
    "info": ("info", "busy", "in_progress", "provisioning", "registering", "pulling", "updating"),
    "warning": (
        "warning", "queued", "draining", "cordoned", "throttled", "held", "spilled", "failed_over",
    ),
    "error": (
        "error", "failed", "failure", "timed_out", "startup_failure", "unhealthy", "gone",
        "incompatible", "unreachable", "dead", "all_dead", "differs",
    ),
}  # fmt: skip
TONES = {state: tone for tone, states in _TONES.items() for state in states}
_BARE = re.compile(r"(?!(true|false|null|yes|no|on|off)$)[a-z][\w.-]*", re.ASCII | re.I)
_QUOTED = re.compile(r"`([^`]+)`")


def span(seconds: float | None) -> str:
    """At most two units, since nobody reads the seconds of an hour."""
    if seconds is None:
        return "—"
    if seconds >= 172_800:
        return f"{round(seconds / 86_400, 1):g}d"
    if seconds < 10:
        return f"{round(max(seconds, 0), 2 if seconds < 1 else 1):g}s"
    step = 1 if seconds < 3600 else 60
    return re.sub(r"(?<=[hm])(?=\d)", " ", format_duration(round(seconds / step) * step))


def clock(moment: float) -> str:
    return datetime.fromisoformat(iso(moment)).strftime("%b %d, %H:%M:%S")


def ago(moment: float | None) -> Markup:
    if not moment:
        return Markup("never")
    passed = round(now() - moment)
    words = f"in {span(-passed)}" if passed < -1 else f"{span(passed)} ago"
    return Markup('<time datetime="{}" title="{} UTC">{}</time>').format(
        iso(moment), clock(moment), "just now" if abs(passed) <= 1 else words
    )


def memory(mb: int | None) -> str:
    return "—" if mb is None else format_memory(int(mb))


def cpus(cores: float | None) -> str:
    return "—" if cores is None else f"{round(cores, 2):g} CPU"


def size(cores: float | None, mb: int | None) -> str:
    return " · ".join([cpus(cores)] * bool(cores) + [memory(mb)] * bool(mb)) or "no limit"


def count(number: int, noun: str = "") -> str:
    return f"{number:,} {noun}{'s' if noun and number != 1 else ''}".strip()


def sentence(text: str) -> Markup:
    """A message as prose, with what it puts in backticks as code. All of it is escaped first."""
    first = text.partition(" ")[0]
    text = text[:1].upper() + text[1:] if first.isalpha() else text
    text += "" if not text or text[-1] in ".?!" else "."
    return Markup(_QUOTED.sub(r"<code>\1</code>", str(escape(text))))


def plainly(value: object) -> str:
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False, default=str)


def yaml_list(labels: Sequence[str]) -> str:
    """A label is quoted unless YAML would surely read it bare as the same text."""
    items = [it if _BARE.fullmatch(it) else json.dumps(it) for it in labels]
    return items[0] if len(items) == 1 else f"[{', '.join(items)}]"


def pair(choice: str | Pool | Installation) -> tuple[str, str]:
    """The value and the words of an option."""
    if not isinstance(choice, str):
        return choice.id, choice.name
    return choice, choice.replace("_", " ").capitalize()


def web_link(url: str) -> str:
    """A stranger's address is followed only if it is one on the web."""
    return url if url.startswith(("https://", "http://")) else ""


@cache
def templates() -> Environment:
    environment = Environment(
        loader=PackageLoader("zoomies.web"),
        autoescape=True,
        undefined=StrictUndefined,
        auto_reload=False,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    filters = (span, clock, ago, memory, cpus, count, sentence, plainly, yaml_list, pair, web_link)
    environment.filters |= {it.__name__: it for it in (*filters, cpu_mode, memory_mode)}
    environment.filters["segment"] = partial(quote, safe="")
    environment.filters["tone"] = lambda state: TONES.get(state, "quiet")
    environment.filters["spaced"] = lambda key: str(key).replace("_", " ")
    environment.globals |= {"size": size, "setting_sections": list(Settings.model_fields)}
    return environment
