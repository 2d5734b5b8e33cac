"""Works through an operator's integer arithmetic for chosen shapes, from its source and without a compiler.

Lengths and offsets are concrete, and data is a formula. Whatever cannot be followed stops the run, and
what came before that point still holds.
"""
