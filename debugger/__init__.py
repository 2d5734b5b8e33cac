"""The commands, their reports, and the fronts through which they are asked for: the command line and Python."""
