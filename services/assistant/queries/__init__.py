"""What an assistant may look up. No query stores an event or changes anything."""
