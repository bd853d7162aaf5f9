"""Bringing a machine to another release while its jobs keep running."""
