"""The ways in which projects lay operators out. Each module has `operators_in(tree, folder)`."""
