"""Tests that are made for operators whose projects check them in some other way than with a test file.

`choosing` runs in the command, and the others in the worker.
"""
