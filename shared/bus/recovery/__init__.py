"""Detects that Redis has lost history, and recovers from it."""
