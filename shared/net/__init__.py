"""The HTTP server, and the client for the upstream API."""
