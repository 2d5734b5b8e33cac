"""From an operator's sources to two libraries for the emulator: its kernels, and its host code."""
