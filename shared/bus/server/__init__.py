"""Finding, starting and checking a Redis or Valkey server."""
