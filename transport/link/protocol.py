"""The link is one exchange: an agent posts its latest report, and that request is the long poll.

The answer is orders (200) as soon as there are any. It is empty (204) once `POLL` has passed, or
when a newer report from the same host takes its place.
"""

JOIN_PATH = "/api/v1/agent/join"
REPORT_PATH = "/api/v1/agent/report"
READY_PATH = "/readyz"
WAIT_QUERY = "wait"  # A standby holds such a check for up to `POLL`, or until it takes over.
POLL = 25.0
