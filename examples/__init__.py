"""The worked cases: an operator project with five faults, and a write-up of each."""
