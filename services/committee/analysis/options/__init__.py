"""The option structure that a card proposes, and what its quotes price in."""
