"""What-if and backtest: runs the live rules over past data."""
