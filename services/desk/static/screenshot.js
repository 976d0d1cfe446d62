// Pasting or dropping a screenshot.
