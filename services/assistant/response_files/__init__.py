"""The `responses` and `sessions` folders, a projection of events."""
