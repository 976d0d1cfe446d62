"""The bias and DEFCON: read from each source, combined, and refreshed."""
