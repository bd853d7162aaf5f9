"""One actor a host: its health, its pressure and its end of the link."""
