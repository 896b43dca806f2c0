"""Runs runs: the journal over the ORM, the leases, and recovery."""
