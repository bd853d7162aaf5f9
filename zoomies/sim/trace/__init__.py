"""Job traces: a history of jobs to replay, as CSV or as GitHub's JSON."""

from zoomies.sim.trace.read import read_trace
from zoomies.sim.trace.timeline import Trace, TraceJob
from zoomies.sim.trace.write import write_trace

__all__ = ["Trace", "TraceJob", "read_trace", "write_trace"]
