"""Where runners run: Docker, Podman and plain processes."""
