"""What code computes for the seats to use: evidence, levels, size and concerns."""
