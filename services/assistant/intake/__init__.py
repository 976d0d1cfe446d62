"""Parse a file or an MCP call as an intent, and store it once."""
