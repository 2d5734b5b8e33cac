"""Works through an operator's integer arithmetic for chosen shapes, from its source and without a compiler.

Lengths and offsets are concrete, and data is a formula. Whatever cannot be followed raises `Stuck`, which stops the
run; what came before that point still holds. Any other exception is a bug of ours.

This is frozen. It serves the review where nothing is built, and predictions where nothing is traced. What it does not
understand is for the emulator to run, and is not added here.
"""
