"""C++ source as data: parsing, data flow, edits, probes and dump logs."""
