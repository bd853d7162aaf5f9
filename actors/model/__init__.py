"""The values that actors exchange and store, and the ports that they reach the outside by."""
