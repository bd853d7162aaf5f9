"""The actors, wired to fakes."""
