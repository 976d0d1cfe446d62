"""The morning briefing: its schedule, contents and files."""
