"""printf and DumpTensor probes, under `#ifdef DEBUG_PRECISION`."""

MACRO = "DEBUG_PRECISION"
