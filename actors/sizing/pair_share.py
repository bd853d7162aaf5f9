"""How a Docker-in-Docker pair's slot would be better divided, from what its two halves used."""

from collections.abc import Sequence

from actors.model.views import PairSample

LEAST_SAMPLES, LEAST_RUNNERS = 60, 3
SQUEEZED_AT, IDLE_AT = 0.85, 0.5
STEP, LEAST_MOVE = 5, 10
LOWEST, HIGHEST = 10, 90


def better_share(samples: Sequence[PairSample], figure: str, percent: int) -> int | None:
    """The sidecar's percent of `cpus` or `memory_mb`, if one half is squeezed and the other idles.

    Samples of runners that were divided otherwise than by `percent` say nothing about it.
    """
    rows = []  # For each sample, what each half used and its limit.
    for sample in samples:
        made = sample.allocation.runner, sample.allocation.sidecar
        limits = [getattr(it, figure) for it in made]
        if all(limits) and limits[1] == sum(limits) * percent // 100:
            rows.append((sample.runner_id, [getattr(it, figure) for it in sample.used], limits))
    if len(rows) < LEAST_SAMPLES or len({row[0] for row in rows}) < LEAST_RUNNERS:
        return None
    full = [_p95([used[half] / limits[half] for _, used, limits in rows]) for half in (0, 1)]
    if max(full) < SQUEEZED_AT or min(full) > IDLE_AT:
        return None
    runner, sidecar = full[0] * (100 - percent), full[1] * percent
    share = min(max(STEP * round(100 * sidecar / (runner + sidecar) / STEP), LOWEST), HIGHEST)
    return share if abs(share - percent) >= LEAST_MOVE else None


def _p95(values: list[float]) -> float:
    return sorted(values)[-(-95 * len(values) // 100) - 1]
