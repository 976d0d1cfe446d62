"""Commands and queries, written once for the CLI, the desk, Discord and MCP."""
