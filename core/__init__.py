"""Plain data and pure algorithms."""
