"""`committee mcp`: one tool that submits an intent, and returns only summaries."""
