"""The backtest benchmark's bracket trades in other libraries. Each module is a program."""
