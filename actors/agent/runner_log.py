"""What the runner program's output says about it.

Only whole lines of the program's own form count, since the image repeats each inside a trace line.
"""

import re
from collections import deque

LINES_KEPT = 100
LONGEST_LINE = 500
OUTDATED_EXIT = 7
OUTDATED = (
    "GitHub refuses this version of the runner program{version} as too old; "
    "move the pool to a newer image"
)
DEREGISTERED = "GitHub dropped its registration"

_STAMP = r"(?:\d{4}-\d\d-\d\d \d\d:\d\d:\d\dZ: )"
_ONLINE = re.compile(_STAMP + r"Listening for Jobs\s*$")
_JOB = re.compile(_STAMP + r"(?:Running job: |Job .* completed with result: )")
_ENDED = re.compile(_STAMP + r"Job .* completed with result: ")
_OUTDATED = re.compile(r"(?:version (v?\d[\d.]{0,20}) )?is deprecated and cannot receive messages")
_DELETED = "The runner registration has been deleted from the server"


class RunnerLog:
    def __init__(self, reusable: bool = False) -> None:
        self._reusable = reusable
        self.came_online = self.took_job = False
        self.doom = ""  # Why it will never get a job.
        self._lines: deque[str] = deque(maxlen=LINES_KEPT)

    @property
    def tail(self) -> str:
        return "\n".join(self._lines)

    def forget_lines(self) -> None:
        """Before the log is read again from its start."""
        self._lines.clear()

    def read(self, line: str) -> bool:
        """Returns whether the line was news."""
        whole, line = line, line[:LONGEST_LINE].rstrip().replace("\0", "")
        self._lines.append(line)
        if self._reusable and _ENDED.match(whole):
            # A job could forge this, so a runner is stopped only once GitHub has let it go too.
            self.came_online, self.took_job = True, False
            return True
        if self.took_job:  # From here on a job can write to the log, so nothing in it is believed.
            return False
        if _JOB.match(line):
            self.came_online = self.took_job = True
            self.doom = ""
        elif not self.came_online and _ONLINE.match(line):
            self.came_online = True
        elif not self.doom and (found := _OUTDATED.search(line)):
            self.doom = OUTDATED.format(version=f" ({found[1]})" if found[1] else "")
        elif not self.doom and _DELETED in line:
            self.doom = DEREGISTERED
        else:
            return False
        return True
