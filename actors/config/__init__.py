"""What operators set, and every change to it."""
