"""The HTTP server, a size limit for replies, and the client for the upstream API."""
