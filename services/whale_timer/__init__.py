"""Prompts the trader about a whale alert, which then becomes a confirmed signal or expires."""
