"""The reservation ledger, and the choice of a host."""
