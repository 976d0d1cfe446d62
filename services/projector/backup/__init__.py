"""Backups: all that a desk has stored, in one file. They are taken where the archive is."""
