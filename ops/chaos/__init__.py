"""Injects faults into a running desk, then checks its guarantees from outside."""
