"""Finds a project's operators, their sources and their tests."""
