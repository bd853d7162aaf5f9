"""One actor a pool: its queue and its runners."""
