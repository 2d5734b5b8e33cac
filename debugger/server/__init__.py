"""`serve`: the commands as the tools of an MCP server, for coding agents."""
