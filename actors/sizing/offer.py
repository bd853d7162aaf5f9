"""What one runner of a pool is charged and given on a host, and how many the host holds.

Placement, `check`, the dry run and the refusal of a stranding edit all ask here.
"""

from typing import NamedTuple

from actors.model.platform import as_label
from actors.model.runner import Allocation, Limits, Source
from actors.sizing.appetite import Appetite
from actors.sizing.exclusion import Exclusion
from actors.sizing.shape import PRETEND, UNBOUNDED, Shape, Size

RUNNER_FLOOR = Size(25, 512)
COMFORTABLE = Size(100, 2048)  # Each half of a pair needs it, unless a minimum says less will do.
LIMIT_NAMES = ("cpus", "memory")


class Offer(NamedTuple):
    charge: Size
    least: Size  # The charge of the smallest reduced runner; the full one without a minimum.
    disk_mb: int


def offer_for(appetite: Appetite, shape: Shape) -> Offer | Exclusion:
    if excluded := out_of_reach(appetite, shape):
        return excluded
    cpus = _charge(appetite, shape, 0)
    if isinstance(cpus, Exclusion):
        return cpus
    memory = _charge(appetite, shape, 1)
    if isinstance(memory, Exclusion):
        return memory
    disk_mb = appetite.disk_mb * (2 if appetite.sidecar_percent else 1)
    return Offer(Size(cpus[0], memory[0]), Size(cpus[1], memory[1]), disk_mb)


def out_of_reach(appetite: Appetite, shape: Shape) -> Exclusion | None:
    """The tests that have nothing to do with size."""
    for key, value in appetite.selector:
        if (key, value) not in shape.labels and not _reports(shape, key, value):
            return Exclusion("selector", word=f"{key}={value}")
    if PRETEND in shape.labels and PRETEND not in appetite.selector:
        return Exclusion("selector", word="a pretend host serves only pools that ask for fake=true")
    if appetite.backend not in shape.backends:
        return Exclusion("backend", word=appetite.backend)
    if not appetite.platform.admits(shape.platform):
        return Exclusion("platform", word=str(appetite.platform))
    if appetite.size_class and appetite.size_class != shape.size_class:
        return Exclusion("size_class", word=appetite.size_class)
    return None


def _reports(shape: Shape, key: str, value: str) -> bool:
    """`os` and `arch` match what the agent reports, unless a label of that name overrides it."""
    if key not in ("os", "arch"):
        return False
    label = next((it for name, it in shape.labels if name == key), getattr(shape.platform, key))
    return as_label(label) == as_label(value)


def _charge(appetite: Appetite, shape: Shape, figure: int) -> tuple[int, int] | Exclusion:
    """The full and the least charge in one figure."""
    typed, minimum = appetite.typed[figure], appetite.minimum[figure]
    allocatable, host_minimum = shape.allocatable[figure], shape.minimum[figure]
    floor, split = max(minimum, host_minimum), appetite.sidecar_percent
    if typed:
        if host_minimum > typed:
            return Exclusion("host_minimum", figure, host_minimum, typed)
        containers = 2 if split else 1
        full, least = typed * containers, floor * containers
    else:
        if appetite.fallback:
            full = max(shape.standard[figure] or appetite.fallback[figure], host_minimum)
            if full < minimum:
                return Exclusion("standard", figure, full, minimum)
        elif allocatable == UNBOUNDED:
            return 0, 0
        else:
            full = allocatable // (shape.slots or 1)
        least = floor or (COMFORTABLE if split else RUNNER_FLOOR)[figure]
        if split:
            least = -(-least * 100 // min(split[figure], 100 - split[figure]))
        if full < least and not floor and least <= allocatable:
            fitting = 0 if appetite.fallback else allocatable // least
            who = "a runner with its Docker sidecar" if split else "a runner"
            return Exclusion("thin", figure, full, least, shape.slots, fitting, who)
        full = max(full, least)
    least = least if minimum else full
    if least > allocatable:
        return Exclusion("too_small", figure, allocatable, least)
    if shape.standard[figure] > allocatable:
        return Exclusion("too_small", figure, allocatable, shape.standard[figure], word="standard")
    return full, least


def room_on(offer: Offer, shape: Shape, disk_mb: int = UNBOUNDED) -> int:
    """How many runners the empty host holds."""
    if disk_mb <= 0:
        return 0
    most = min(shape.slots, disk_mb // offer.disk_mb) if offer.disk_mb else shape.slots
    return min(most, held_by(offer, shape.allocatable))


def held_by(offer: Offer, allocatable: Size) -> int:
    """The whole runners that CPU and memory hold, and a reduced one if its minimum is left."""
    (cpus, memory_mb), (least_cpus, least_memory), _ = offer
    has_cpus, has_memory = allocatable
    whole = min(has_cpus // (cpus or 1), has_memory // (memory_mb or 1))
    return whole + (
        has_cpus - whole * cpus >= least_cpus and has_memory - whole * memory_mb >= least_memory
    )


def covers(left: Size, size: Size) -> bool:
    return left.cpus >= size.cpus and left.memory_mb >= size.memory_mb


def reduced_to(offer: Offer, left: Size) -> Size:
    if covers(left, offer.charge):
        return offer.charge
    return Size(min(offer.charge.cpus, left.cpus), min(offer.charge.memory_mb, left.memory_mb))


def raised_to(offer: Offer, appetite: Appetite, need: Size) -> Size:
    """The charge for jobs known to need more. A figure that the pool states is never raised."""
    return Size(
        *(
            charge if typed or not charge else max(charge, needed)
            for charge, typed, needed in zip(offer.charge, appetite.typed, need, strict=True)
        )
    )


def allocate(appetite: Appetite, shape: Shape, offer: Offer, charge: Size) -> Allocation:
    """Turns a charge into container limits, so that the cgroups and the books agree."""
    source: Source = "pool" if all(appetite.typed) else "profile" if appetite.fallback else "host"
    if charge != offer.charge:
        source = "history" if covers(charge, offer.charge) else "reduced"
    cpus, memory = (_limits(appetite, shape, charge[figure], figure) for figure in (0, 1))
    runner, sidecar = Limits(cpus[0], memory[0]), Limits(cpus[1], memory[1])
    return Allocation(charge.cpus, charge.memory_mb, offer.disk_mb, source, runner, sidecar)


def _limits(appetite: Appetite, shape: Shape, charge: int, figure: int) -> tuple[int, int]:
    """The runner's and the sidecar's. An engine refuses a limit that it cannot apply."""
    typed = appetite.typed[figure]
    if shape.enforces is None:
        binds = bool(typed or appetite.fallback)
    else:
        wanted = bool(typed or appetite.fallback or appetite.default_limits)
        binds = wanted and LIMIT_NAMES[figure] in shape.enforces
    if not binds or appetite.backend == "process":
        return 0, 0
    if not appetite.sidecar_percent:
        return charge, 0
    sidecar = charge * (50 if typed else appetite.sidecar_percent[figure]) // 100
    return charge - sidecar, sidecar
