"""Accepts or refuses every decision on a card, whichever surface it comes from."""
