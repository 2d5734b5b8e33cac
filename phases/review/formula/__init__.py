"""What the kernel computes, what it should compute, and whether the two agree in numbers."""
