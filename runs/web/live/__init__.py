"""Live updates: a feed works out what changed for one viewer, and a socket carries it."""
