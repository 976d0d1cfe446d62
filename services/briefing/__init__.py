"""The morning briefing: when it is due, what it says, and where it is kept."""
