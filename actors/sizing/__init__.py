"""Pure arithmetic: what a host can give, and what a pool's runner takes there."""
