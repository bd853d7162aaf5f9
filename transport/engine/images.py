"""One engine's images: a burst of runners makes one pull, and a refusal is not hammered."""

from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass, field

import structlog
import trio

from actors.model.pool import PullPolicy
from actors.model.ports.machine import EngineError
from transport.engine.client import Client, Json, Refused
from transport.engine.logins import login_for, read_logins, registry_of

FIRST_WAIT = 10.0
LONGEST_WAIT = 300.0

log = structlog.get_logger()


@dataclass(slots=True)
class _Pulls:
    turn: trio.Lock = field(default_factory=trio.Lock)
    finished: int = 0
    refusal: str = ""
    wait: float = 0.0
    not_before: float = 0.0


class Progress:
    """A percentage from the engine's news of each layer. It never falls, nor reaches 100."""

    def __init__(self, report: Callable[[int], None]) -> None:
        self._report = report
        self._layers: dict[str, float] = {}
        self._percent = 0

    def hear(self, news: Json) -> None:
        detail = news.get("progressDetail") or {}
        part = min(detail.get("current", 0) / detail["total"], 1) if detail.get("total") else 0
        done = {
            "Pulling fs layer": 0,
            "Downloading": part / 2,
            "Download complete": 0.5,
            "Extracting": 0.5 + part / 2,
            "Pull complete": 1,
        }.get(news.get("status", ""))
        if done is not None:
            self._layers[news.get("id", "")] = done
            percent = int(99 * sum(self._layers.values()) / len(self._layers))
            if percent > self._percent:
                self._percent = percent
                self._report(percent)


class Images:
    def __init__(self, client: Client, auth_file: str) -> None:
        self._client = client
        self._auth_file = auth_file
        self._pulls: defaultdict[str, _Pulls] = defaultdict(_Pulls)

    async def ensure(
        self, image: str, policy: PullPolicy, on_progress: Callable[[int], None] = lambda _: None
    ) -> str:
        """The image's id. A copy that is here stands in for one that the registry refuses."""
        pinned = "@sha256:" in image
        if policy == "pinned-only" and not pinned:
            raise EngineError(f"pull_policy is pinned-only, but {image} has no @sha256: digest")
        pulls = self._pulls[image]
        seen = pulls.finished
        if (pinned or policy != "always") and (here := await self._local(image)):
            return here
        async with pulls.turn:
            if pulls.finished == seen and trio.current_time() >= pulls.not_before:
                await self._pull(image, pulls, on_progress)
        if here := await self._local(image):
            return here
        raise EngineError(
            f"{pulls.refusal or f'{image} is missing after its pull'}; check the image's name, "
            "and agent.registry_auth_file if the registry needs a login"
        )

    async def _local(self, image: str) -> str | None:
        found = await self._client.find(f"inspect {image}", lambda it: it.images.inspect(image))
        return found["Id"] if found else None

    async def _pull(self, image: str, pulls: _Pulls, on_progress: Callable[[int], None]) -> None:
        login = login_for(image, read_logins(self._auth_file))
        registry = registry_of(image)
        # aiodocker takes the login's server from the start of the name.
        name = f"{registry}/{image.removeprefix(f'{registry}/')}" if login else image
        try:
            await self._client.stream(
                f"pull {image}",
                lambda docker: docker.images.pull(name, auth=login, stream=True),
                Progress(on_progress).hear,
            )
            pulls.refusal, pulls.wait = "", 0.0
        except Refused as refusal:
            pulls.refusal, pulls.wait = (
                str(refusal),
                min(pulls.wait * 2 or FIRST_WAIT, LONGEST_WAIT),
            )
            log.warning("an image was not pulled", cause=pulls.refusal, next_try_s=pulls.wait)
        pulls.finished += 1
        pulls.not_before = trio.current_time() + pulls.wait
