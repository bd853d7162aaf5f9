"""The actor on each machine: what really runs there."""
