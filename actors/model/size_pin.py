"""A size pin: jobs that are held to one size class."""

from typing import Annotated

from pydantic import Field

from actors.model.schema import Spec
from actors.model.settings import SizeClass


class SizePinSpec(Spec):
    repository: Annotated[str, Field(pattern=r"^[A-Za-z0-9_.-]+/[A-Za-z0-9_.-]+$", max_length=140)]
    """OWNER/REPO."""
    workflow: Annotated[str, Field(max_length=256)] = ""
    """Empty is every workflow."""
    job: Annotated[str, Field(max_length=256)] = ""
    """Empty is every job."""
    size_class: SizeClass

    @property
    def jobs(self) -> tuple[str, str, str]:
        """Two pins on the same jobs are one pin."""
        return self.repository.lower(), self.workflow, self.job

    @property
    def name(self) -> str:
        return f"{self.repository} ({self.workflow or 'any workflow'}, {self.job or 'any job'})"


class SizePin(SizePinSpec):
    """An operator's word on which size class some jobs need."""

    id: str
