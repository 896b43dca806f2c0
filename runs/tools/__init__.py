"""What an agent can do besides write."""
