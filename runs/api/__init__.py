"""The JSON API: a thin door onto the same lifecycle and validation as the pages."""
