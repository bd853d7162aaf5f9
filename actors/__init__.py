"""The decisions: actors that do no I/O and read only the clock they are given."""
