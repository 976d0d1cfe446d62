"""The web desk. It renders the views, and makes changes only through the command API."""
