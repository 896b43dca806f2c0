"""Language models: what they cost, and one way to call them all."""
