"""The emulator's half of the worker."""
