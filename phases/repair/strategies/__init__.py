"""Repairs that follow from evidence of a known kind, one way of repairing to a module.

Each module has a function `propose(situation)`, which yields candidates, the likeliest first, and runs nothing. It need
not be sure: a candidate is only kept if the failing case passes with it, and then it must survive the proof.
"""
