"""Pure rules about the trader's real positions: fills, trades, the book and its limits."""
