"""Posts cards to Discord or the terminal, and turns clicks and replies into events."""
