"""What a host actor knows of its agent beyond runners: its checks, its errands, and any twin.

Two agents with one credential show as sessions that take turns. Each turn would make the other's
runners seem to vanish, so from then on only one of them is listened to.
"""

from collections import deque

from actors.model.frames import Errands, Report
from actors.model.host import Host
from actors.model.views import Condition

TWIN_RETURNS = 3  # Reports that were on their way at a restart can bring a session back twice.
TWIN_WINDOW = 600.0
FAVOUR_LASTS = 60.0  # Longer than a heartbeat, and shorter than a host takes to be unhealthy.
SESSIONS_REMEMBERED = 8


class ConditionWatch:
    def __init__(self) -> None:
        self.condition = Condition()
        self._sessions: deque[str] = deque(maxlen=SESSIONS_REMEMBERED)
        self._returns: deque[float] = deque(maxlen=TWIN_RETURNS)
        self._favoured, self._favoured_until = "", 0.0
        self._checkup = ("", 0)
        self._check_round = 0

    def admit(self, report: Report, now: float) -> bool:
        """Takes note of a report, and says whether it is to be acted on."""
        if not self._sessions or report.session != self._sessions[-1]:
            self._note_turn(report.session, now)
        if now < self.condition.twin_until:
            if report.session != self._favoured and now < self._favoured_until:
                return False
            self._favoured, self._favoured_until = report.session, now + FAVOUR_LASTS
        if report.checkup and (report.session, report.checkup.number) != self._checkup:
            self._checkup = (report.session, report.checkup.number)
            self.condition = self.condition._replace(checks=report.checkup.checks, checked_at=now)
        return True

    def _note_turn(self, session: str, now: float) -> None:
        if session in self._sessions:
            self._sessions.remove(session)
            self._returns.append(now)
            if len(self._returns) == TWIN_RETURNS and now - self._returns[0] < TWIN_WINDOW:
                self.condition = self.condition._replace(twin_until=now + TWIN_WINDOW)
        self._sessions.append(session)

    def ask_for_checks(self, now: float) -> None:
        self._check_round = int(now * 1000)

    def errands(self, host: Host) -> Errands:
        attempt = host.update_attempt
        if attempt and attempt.state == "asked":
            return Errands(self._check_round, attempt.id, attempt.version)
        return Errands(self._check_round)
