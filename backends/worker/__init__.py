"""The process that runs the user's code. Only its client is imported outside it."""
