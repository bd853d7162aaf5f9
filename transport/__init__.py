"""The wires: GitHub, the agent link and the container engines."""
