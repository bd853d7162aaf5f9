"""What an agent is told, besides `Orders`."""

from actors.runtime import message


@message
class ReportDue:
    """The link is quiet, or a heartbeat has come round."""


REPORT_DUE = ReportDue()
