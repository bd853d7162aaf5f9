"""When a placement pass runs, and whose demand goes first."""
