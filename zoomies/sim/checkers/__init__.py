"""Checkers, one invariant each. They judge by what the fake hosts, GitHub and the store hold."""

from zoomies.sim.checkers.busy import BusyRunners
from zoomies.sim.checkers.capacity import Capacity
from zoomies.sim.checkers.checker import Checker, Scene, Violation
from zoomies.sim.checkers.crashes import Crashes
from zoomies.sim.checkers.flapping import Flapping
from zoomies.sim.checkers.leaks import Leaks
from zoomies.sim.checkers.ledger import Ledger
from zoomies.sim.checkers.limits import HalfQuota, Loans, MemoryKept
from zoomies.sim.checkers.max_runners import MaxRunners
from zoomies.sim.checkers.reservations import Reservations
from zoomies.sim.checkers.service import Service
from zoomies.sim.checkers.variables import Variables

CHECKERS: tuple[type[Checker], ...] = (
    Crashes, Capacity, Reservations, MaxRunners, BusyRunners, Service, Ledger, Leaks,
    HalfQuota, MemoryKept, Loans, Flapping, Variables,
)  # fmt: skip

__all__ = ["CHECKERS", "Checker", "Scene", "Violation"]
