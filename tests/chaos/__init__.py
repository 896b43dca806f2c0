"""Real runs on three real workers, through real SIGKILLs and broker wipes.

python -m tests.chaos
DATABASE_URL=postgresql://... python -m tests.chaos    # it makes, and drops, a database of its own
"""
