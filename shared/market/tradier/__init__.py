"""Real-time quotes, bars and option chains from Tradier, with Yahoo for the rest."""
