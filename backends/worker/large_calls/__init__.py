"""Runs a test that is too large to finish at a smaller size, or in part."""
