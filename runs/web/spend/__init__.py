"""The Spend page, the charges behind its figures, and their download."""
