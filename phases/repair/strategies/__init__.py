"""One way of repairing per module."""
