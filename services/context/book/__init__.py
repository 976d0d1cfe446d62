"""Parse the trader's positions and measure a new signal's exposure. No I/O."""
