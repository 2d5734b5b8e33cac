"""A real NPU: the project's own build, and what can be learnt from outputs, source edits and dump logs."""
