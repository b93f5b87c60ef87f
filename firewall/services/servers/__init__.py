"""The registry of MCP servers, and their pinned tools."""
