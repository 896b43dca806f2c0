"""Wiring only: settings, entry points, the command line and the launcher."""
