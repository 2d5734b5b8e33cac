"""printf and DumpTensor probes, under `#ifdef DEBUG_PRECISION`."""

MACRO = "DEBUG_PRECISION"
# The `desc` that a probe gives its dump: after a copy-in, around a vector call, and before a copy-out.
DESC_LOAD, DESC_STEP, DESC_STORE = 0, 1, 2
