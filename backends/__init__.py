"""Project layouts, builds, and running the user's code."""
