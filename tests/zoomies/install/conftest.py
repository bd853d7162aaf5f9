from tests.daemon import daemon
from tests.machines import machine

__all__ = ["daemon", "machine"]
