"""Calls of the operator and their references, in the form in which they are saved and computed again."""
