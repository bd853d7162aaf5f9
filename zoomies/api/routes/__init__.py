"""The REST routes: each only names an operation's path, method and parameters."""
