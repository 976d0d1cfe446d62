"""HTTP: serving it, and calling the upstream API."""
