import pytest

from tests.daemon import daemon
from tests.zoomies.web.visitor import first_visitor

__all__ = ["daemon"]


@pytest.fixture
async def owner(daemon):
    """Signed in to the first account."""
    async with first_visitor(daemon.controller.first_link) as it:
        yield it
