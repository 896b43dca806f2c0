"""Tools from MCP servers. `config` is light to import, and starts nothing."""
