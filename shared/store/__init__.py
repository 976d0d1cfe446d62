"""What is kept on disk beside the event streams."""
