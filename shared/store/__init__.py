"""Data kept on disk beside the event streams: read models in SQLite, and images."""
