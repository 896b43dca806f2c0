"""The `web` tools: fetching a page, and searching."""
