"""What an admin sets up: members, models and web search."""
