"""Runs the user's tests, and decides what each one says about the operator."""
