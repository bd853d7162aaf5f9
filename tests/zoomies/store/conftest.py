import pytest

from zoomies.store import open_store


@pytest.fixture
async def sql(tmp_path):
    async with open_store(tmp_path / "state") as store:
        yield store
