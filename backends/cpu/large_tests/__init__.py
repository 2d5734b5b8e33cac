"""Gets what verdict can be had from a test that is too large to finish, or that takes long.

Two things can be run. The start of the call, at its own size, shows faults and the first stores. The whole test, with
smaller tensors, shows everything else. Each alone can mislead: an element may be stored again later, and a kernel may
be written for one size only. So a failure counts only where that has been ruled out, and a success is never a pass.
"""
