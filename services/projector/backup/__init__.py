"""Backs up all of a desk's data to one file, and restores it."""
