"""Moves old events from Redis to the archive, and checks its files."""
