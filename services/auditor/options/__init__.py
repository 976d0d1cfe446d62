"""Grades a card's option structure in dollars, and records the quotes that this needs."""
