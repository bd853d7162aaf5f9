"""What a caller can do, free of HTTP, so that every way in to the fleet shares it."""
