"""Runs the workers in one process on a simulated clock, with faults drawn from a seed."""
