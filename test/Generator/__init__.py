"""Generates random valid graphs from seeds, and holds what Inlay makes of them to the oracle."""
