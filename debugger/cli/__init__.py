"""The command line. `main` is the entry point that installed scripts name."""

import gc
import sys

# Syntax trees and mutations are many small objects that live long. Python's default is 700.
_OBJECTS_BETWEEN_COLLECTIONS = 50_000


def main() -> None:
    """Runs the command that the arguments name, and exits with its status."""
    gc.disable()  # collections during the imports take a tenth of a second, and free next to nothing
    from .head_start import start_worker

    worker = start_worker(sys.argv[1:])
    try:
        from .process import run_command

        gc.freeze()  # what the imports made is not walked again, at exit least of all
        gc.set_threshold(_OBJECTS_BETWEEN_COLLECTIONS)
        gc.enable()
        run_command(worker)
    finally:
        if worker:
            worker.close()
