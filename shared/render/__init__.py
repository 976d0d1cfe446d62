"""How cards are presented, on any surface."""
