"""Parse and format numbers, dates, CSV tables and text."""
