"""The user's task and reference documents: reading, storing and routing them."""
