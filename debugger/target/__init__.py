"""From the options of a request to an operator, its tests, a backend and a verdict."""
