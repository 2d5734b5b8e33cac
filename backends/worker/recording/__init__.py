"""Watches a running test: its calls of the operator, and its comparisons of their outputs."""
