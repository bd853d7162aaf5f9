"""The one bridge from Trio to asyncio, which aiodocker needs.

A call holds no thread while it waits, so any number of runners can be followed at once.
"""

import contextlib
import importlib
import math
from collections.abc import Awaitable, Callable
from typing import TypeVar

import trio
from anyio.from_thread import BlockingPortal, start_blocking_portal

T = TypeVar("T")
Item = TypeVar("Item")


class Portal:
    """Starts at its first call: an agent with no engine pays for neither thread nor import."""

    def __init__(self) -> None:
        self._stack = contextlib.ExitStack()
        self._opening = trio.Lock()
        self._portal: BlockingPortal | None = None

    async def run(
        self,
        work: Callable[[Callable[[Item], None]], Awaitable[T]],
        on_item: Callable[[Item], None],
        linger: float = 0.0,
    ) -> T:
        """Runs `work` on asyncio, and hands what it emits to `on_item` in the calling task.

        A caller that is cancelled waits up to `linger` seconds for `work` to end by itself.
        """
        portal = self._portal or await self._open()
        await trio.lowlevel.checkpoint_if_cancelled()
        token = trio.lowlevel.current_trio_token()
        send, receive = trio.open_memory_channel[Item](math.inf)

        def deliver(item: Item) -> None:
            with contextlib.suppress(trio.ClosedResourceError):
                send.send_nowait(item)

        future = portal.start_task_soon(work, lambda item: token.run_sync_soon(deliver, item))
        future.add_done_callback(lambda _: token.run_sync_soon(send.close))
        try:
            async for item in receive:
                on_item(item)
            return future.result()
        finally:
            if linger and not future.done():
                with trio.move_on_after(linger, shield=True):
                    async for _ in receive:
                        pass
            future.cancel()

    async def aclose(self) -> None:
        if self._portal:
            with trio.CancelScope(shield=True):
                await trio.to_thread.run_sync(self._portal.call, self._portal.stop, True)
                await trio.to_thread.run_sync(self._stack.close)

    async def _open(self) -> BlockingPortal:
        def start() -> BlockingPortal:
            importlib.import_module("aiodocker")
            return self._stack.enter_context(start_blocking_portal("asyncio"))

        async with self._opening:
            self._portal = self._portal or await trio.to_thread.run_sync(start)
            return self._portal
