"""Runs a saved case again on other inputs, or writes it as Python."""
