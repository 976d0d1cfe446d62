"""The `responses` and `sessions` folders, which are drawn from events."""
