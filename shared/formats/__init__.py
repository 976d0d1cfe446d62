"""Reading and showing numbers, dates and text."""
