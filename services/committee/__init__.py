"""Turns a signal's context into a recommendation from four seats: TORO, URSA, RISK and PIVOT."""
