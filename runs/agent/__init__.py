"""The agent loop and the budget rules. It sees storage only as a Journal."""
