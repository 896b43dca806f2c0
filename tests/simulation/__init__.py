"""A seeded simulation of the real ledger, lifecycle, leases, journal and loop.

    python -m tests.simulation 0 10000          # a range of seeds
    python -m tests.simulation 7 --trace        # one seed, event by event
    python -m tests.simulation 0 20 --every-commit

Time, the broker, the provider, the tools, the people and the workers' deaths are simulated, and a seed
decides them all. The database is real.
"""
