"""Reads brokers' exports, and matches them against the journal. A broker is one `Layout`."""
