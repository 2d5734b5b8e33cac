"""The command line. `main` is the entry point that installed scripts name."""

import gc


def main() -> None:
    """Runs the command that the arguments name, and exits with its status."""
    gc.disable()  # collections during the imports take a tenth of a second, and free next to nothing
    from .process import run_command

    gc.freeze()  # what the imports made is not walked again, at exit least of all
    gc.enable()
    run_command()
