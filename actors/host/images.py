"""The images that a host should have ready, and when their tags are checked again."""

from collections.abc import Container
from dataclasses import replace

from actors.model.frames import Prewarm
from actors.model.host import Host
from actors.model.snapshot import Snapshot
from actors.sizing.appetite import appetite_of
from actors.sizing.offer import Offer, offer_for
from actors.sizing.shape import shape_of


class Images:
    def __init__(self) -> None:
        self.orders: dict[str, Prewarm] = {}  # By image.

    def want(
        self,
        host: Host,
        snapshot: Snapshot,
        recheck: Container[str],
        round: int,
        urgent: bool = False,
    ) -> bool:
        """Follows the pools that can run here. Returns whether the orders changed.

        The images of the pools in `recheck` start a new round. `urgent` takes a disabled pool too.
        """
        shape, settings, orders = shape_of(host), snapshot.settings, dict[str, Prewarm]()
        for pool in snapshot.pools.values():
            image, asked = pool.runner_image(settings), pool.id in recheck
            if not image or not (pool.active or (asked and urgent)):
                continue
            sidecar = pool.docker_mode == "dind"
            order = orders.get(image)
            if order and not asked and order.with_sidecar >= sidecar:
                continue
            if not isinstance(offer_for(appetite_of(pool, settings), shape), Offer):
                continue
            order = order or self.orders.get(image)
            if not order or asked or sidecar > order.with_sidecar:
                sidecar = sidecar or (image in orders and orders[image].with_sidecar)
                order = Prewarm(pool.backend, image, sidecar, round, urgent)
            orders[image] = order
        changed, self.orders = orders != self.orders, orders
        return changed

    def refresh(self, round: int) -> None:
        self.orders = {
            key: replace(it, round=round, urgent=False) for key, it in self.orders.items()
        }
