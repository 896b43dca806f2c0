"""Everything about a run, from its amounts to its pages."""
