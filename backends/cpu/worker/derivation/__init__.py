"""The graph of a kernel's values, and how it lines up with the reference."""
