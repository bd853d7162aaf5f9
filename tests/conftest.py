import gc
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


@pytest.fixture
def yard():
    """A controller with one installation, on a virtual clock. A crashed actor fails the test.

    It has to be opened inside the test's own Trio run, so the hook below swaps it in.
    """


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    for item in items:
        if "yard" in item.fixturenames:
            item.obj = _in_a_yard(item.obj)


def pytest_collection_finish():
    """As in the controller. Otherwise each full collection walks every library and test."""
    gc.collect()
    gc.freeze()
    gc.set_threshold(10_000)


def _in_a_yard(test):
    def run(**arguments):
        from tests.yard import run_in_yard

        run_in_yard(lambda yard: test(**arguments | {"yard": yard}))

    return run
