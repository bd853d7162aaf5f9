"""Putting Zoomies on a machine: what a controller serves for that, and what then runs there."""
