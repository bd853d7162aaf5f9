import pytest

from tests.postgres import postgres, postgres_server  # noqa: F401
from zoomies.store import open_store


@pytest.fixture(params=["sqlite", "postgres"])
def url(request):
    return request.getfixturevalue("postgres").url if request.param == "postgres" else None


@pytest.fixture
async def sql(tmp_path, url):
    async with open_store(tmp_path / "state", url) as store:
        yield store


@pytest.fixture
async def sqlite(tmp_path):
    async with open_store(tmp_path / "state") as store:
        yield store
