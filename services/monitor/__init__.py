"""Follows prices once a card is out: the price at a click, and the levels of watched cards."""
