"""Settings from the environment, and rules from `rules.toml`."""
