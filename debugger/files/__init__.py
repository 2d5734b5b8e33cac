"""Everything that is written into the user's project."""
