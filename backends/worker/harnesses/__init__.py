"""The bodies of the tests that are generated for an operator with no test file, and for a captured case."""
