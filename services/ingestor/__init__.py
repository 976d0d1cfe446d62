"""Receives alerts by webhook, polling or file, and stores each one once."""
