"""What holds for a runner in any engine: its environment, its deadlines and its record."""

import contextlib
import os
import re
from collections.abc import Iterator, Mapping
from functools import cache
from pathlib import Path

import structlog
import trio
from pydantic import TypeAdapter, ValidationError

from actors.model.frames import Launch, Workload
from actors.model.ports.machine import EngineError
from actors.model.units import format_duration

START_LIMIT = 15 * 60.0
STOP_GRACE = 60
PROXY_VARIABLES = ("http_proxy", "https_proxy", "no_proxy", "all_proxy")
_INPUT = "ACTIONS_RUNNER_INPUT_"
# It could register any runner at all, so no process that outlives `config.sh` may keep it.
ENROLMENT_TOKEN = f"{_INPUT}TOKEN"
CONFIG_FLAGS = "--unattended --no-default-labels --disableupdate"

log = structlog.get_logger()


def proxies(env: Mapping[str, str]) -> dict[str, str]:
    return {name: value for name, value in env.items() if name.lower() in PROXY_VARIABLES}


def environment(launch: Launch) -> dict[str, str]:
    """Of the agent's own variables, only the proxy's reach a runner."""
    own = dict(launch.env)
    # Programs differ on which case they read first, so a pool's value displaces both.
    displaced = {name.lower() for name in own}
    inherited = {k: v for k, v in proxies(os.environ).items() if k.lower() not in displaced}
    return {
        **inherited,
        **own,
        "RUNNER_MANUALLY_TRAP_SIG": "1",
        "ACTIONS_RUNNER_RETURN_VERSION_DEPRECATED_EXIT_CODE": "1",
        **{f"{_INPUT}{name}": value for name, value in _inputs(launch).items()},
    }


def _inputs(launch: Launch) -> dict[str, str]:
    """The runner program takes any of its options from the environment, where `ps` shows none."""
    if not (it := launch.enrolment):
        return {"JITCONFIG": launch.jit_config}
    inputs = {"URL": it.url, "TOKEN": it.token, "NAME": launch.workload.name}
    return (
        inputs | {"LABELS": ",".join(it.labels)} | ({"RUNNERGROUP": it.group} if it.group else {})
    )


def trusting(path: str) -> dict[str, str]:
    """What makes the runner, its Node actions, git and curl trust the CAs in a file."""
    names = ("SSL_CERT_FILE", "NODE_EXTRA_CA_CERTS", "GIT_SSL_CAINFO", "CURL_CA_BUNDLE")
    return dict.fromkeys(names, path)


def read_authorities(ca_file: str) -> bytes:
    with on_disk("read agent.ca_file"):
        return Path(ca_file).read_bytes() if ca_file else b""


@contextlib.contextmanager
def within(seconds: float, doing: str) -> Iterator[None]:
    with trio.move_on_after(seconds) as scope:
        yield
    if scope.cancelled_caught:
        raise EngineError(f"could not {doing} within {format_duration(seconds)}")


@contextlib.contextmanager
def on_disk(doing: str) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise EngineError(f"could not {doing}: {error}") from None


def plain(name: str) -> str:
    """Refuses a name that could reach outside a folder or a URL's path."""
    if not re.fullmatch(r"\w[\w.-]{0,199}", name, re.ASCII):
        raise EngineError(f"{name[:200]!r} cannot name a container or a folder")
    return name


@cache
def _adapter() -> TypeAdapter[Workload]:
    return TypeAdapter(Workload)


def to_record(workload: Workload) -> str:
    return _adapter().dump_json(workload).decode()


def from_record(record: str | bytes) -> Workload | None:
    try:
        return _adapter().validate_json(record)
    except ValidationError:
        log.warning("a runner with an unreadable record is left alone", record=record[:200])
        return None
