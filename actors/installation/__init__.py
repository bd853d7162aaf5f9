"""One actor a GitHub installation: its job ledger, polling and rate budget."""
