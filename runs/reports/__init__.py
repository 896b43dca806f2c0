"""The read side: what runs did, what they cost, and what they may cost."""
