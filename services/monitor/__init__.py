"""Follows prices once a card is out: at a click, for watched cards, and for open trades."""
