"""The command line. `main` is the entry point that installed scripts name."""

from .program import main

__all__ = ["main"]
