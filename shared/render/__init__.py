"""The card model that every surface lays out, charts, and the scorecard's HTML."""
