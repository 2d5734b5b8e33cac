"""Makes the calls of `stress` and judges them. `rig` runs in the command, and the others in the worker."""
