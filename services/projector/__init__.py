"""Writes the JSONL logs, and runs the archiver and the daily backup."""
