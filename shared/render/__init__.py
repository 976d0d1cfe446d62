"""The card model that every surface lays out, and charts."""
