from tests.daemon import daemon

__all__ = ["daemon"]
