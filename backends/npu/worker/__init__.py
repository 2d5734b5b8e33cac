"""A real card's half of the worker."""
