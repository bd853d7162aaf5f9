"""One module for each place in the navigation. Each has its `routes`."""
