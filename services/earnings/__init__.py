"""Earnings studies: predict each release as of its filing, and learn from the result."""
