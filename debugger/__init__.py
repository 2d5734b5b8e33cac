"""The command line, the round loop and the reports."""
