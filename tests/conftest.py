from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings

settings.register_profile(
    "zoomies",
    derandomize=True,
    deadline=None,
    database=None,
    max_examples=50,
    suppress_health_check=[HealthCheck.too_slow],
)
settings.load_profile("zoomies")


@pytest.fixture(scope="session")
def shared():
    """Third-party test data (GitHub's schema and payloads, job histories), beside the checkout."""
    folder = Path(__file__).resolve().parents[2] / "shared"
    if not folder.is_dir():
        pytest.skip("third-party test data is not beside the checkout")
    return folder
