"""The process that runs the user's code, and the only side of a backend that imports torch."""
