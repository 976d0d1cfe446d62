"""`committee mcp`: typed tools over the command API, and `desk`, which sends any intent."""
