"""Noticing that Redis has lost history, and recovering from it."""
