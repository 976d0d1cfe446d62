"""Facts about an earnings report that falls inside a trade's window."""
