"""What-if and backtest: runs the live rules and workers over past data."""
