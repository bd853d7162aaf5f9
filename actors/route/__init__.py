"""Keeps an Actions variable on the member of a route that should take new jobs."""
