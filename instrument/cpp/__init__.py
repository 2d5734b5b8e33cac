"""Reads C++: syntax trees, functions, variables and data flow."""
