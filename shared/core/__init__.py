"""What every package may use: errors, the clock, files, locks and tasks."""
