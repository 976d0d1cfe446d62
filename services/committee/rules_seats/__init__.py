"""The rule-based version of each seat, used where no model is configured or a model fails."""
