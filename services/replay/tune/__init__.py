"""Fits the weights and the gates' thresholds to the record, and tests them on unseen alerts."""
