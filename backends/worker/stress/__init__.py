"""Makes the calls of `stress` and judges them. `client` runs in the command, and the others in the worker."""
