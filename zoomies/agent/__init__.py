"""The agent actor, wired to a real machine."""
