"""The stand-in GitHub that tests, the demo and the simulator share. `server` puts it on HTTP."""

from zoomies.sim.github.limits import Limits
from zoomies.sim.github.organisation import ConfigRefused
from zoomies.sim.github.records import Gone, Job, Repo, Run, Runner
from zoomies.sim.github.standin import StandInGitHub

__all__ = ["ConfigRefused", "Gone", "Job", "Limits", "Repo", "Run", "Runner", "StandInGitHub"]
