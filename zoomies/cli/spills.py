"""The columns of a spill's account, which a live route and a replay both show."""

from zoomies.cli.output import Columns, span

COST: Columns = {
    "jobs": "jobs",
    "rescued": "rescued",
    "minutes": "minutes",
    "extra cpu-minutes": "extra_cpu_minutes",
    "wait before": lambda it: span(it["oldest_wait_before_s"]),
    "wait after": lambda it: span(it["oldest_wait_after_s"]),
}
