"""Keeps the images that the controller names ready, each checked once a round."""

from collections.abc import Callable
from dataclasses import replace
from random import Random

import trio

from actors.model.frames import ImageState, Prewarm
from actors.model.ports.machine import EngineError, Site
from actors.model.settings import AgentSettings
from actors.runtime import Actor

PROGRESS_STEP = 10


class Prewarming:
    def __init__(
        self,
        actor: Actor,
        site: Site,
        settings: AgentSettings,
        random: Random,
        changed: Callable[[], None],
    ) -> None:
        self._actor, self._site, self._settings = actor, site, settings
        self._random, self._changed = random, changed
        self._states: dict[str, ImageState] = {}

    @property
    def states(self) -> tuple[ImageState, ...]:
        return tuple(self._states.values())

    def follow(self, orders: tuple[Prewarm, ...]) -> None:
        old, self._states = self._states, {}
        for order in orders:
            state = old.get(order.image)
            if order.backend not in self._site.machine.backends:
                continue
            if not state or state.round != order.round:
                state = ImageState(order.image, order.round, "waiting")
                self._actor.spawn(self._prewarm, order)
            self._states[order.image] = state

    async def _prewarm(self, order: Prewarm) -> None:
        pulling = ImageState(order.image, order.round, "pulling")

        def update(state: ImageState, loud: bool) -> bool:
            current = self._states.get(order.image)
            if not current or current.round != order.round:
                return False  # A later round has taken over.
            self._states[order.image] = state
            if loud:
                self._changed()
            return True

        def progress(percent: int) -> None:
            nonlocal pulling
            if percent >= pulling.percent + PROGRESS_STEP:
                pulling = replace(pulling, percent=percent)
                update(pulling, order.urgent)

        if not order.urgent:
            await trio.sleep(self._random.uniform(0, self._settings.prewarm_jitter))
        if not update(pulling, order.urgent):
            return
        try:
            image_id = await self._site.engine(order.backend).prewarm(order, progress)
            result = replace(pulling, state="ready", percent=100, image_id=image_id)
        except EngineError as error:
            result = replace(pulling, state="failed", error=str(error))
        update(result, True)
