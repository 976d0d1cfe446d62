"""All that code works out before any seat speaks: evidence, levels, size and concerns."""
