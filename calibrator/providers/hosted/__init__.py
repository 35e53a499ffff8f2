"""Models behind an HTTP API. Each is reached by one of two routes, and all else is the same for both."""
