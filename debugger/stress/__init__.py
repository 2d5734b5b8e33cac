"""`stress`: looks for the calls on which an operator that passes its tests is wrong."""
