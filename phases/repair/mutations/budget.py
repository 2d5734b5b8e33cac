"""Raises the number of bytes per element that the host divides UB by, in the smallest steps first."""

from collections.abc import Iterator

from ....instrument.cpp.flow import backward_slice
from ....instrument.rewrite.edits import replace
from ..small_edit import SmallEdit, rewriting
from ..writing import as_factor, integer_value
from .context import Context
from .variants import parts_of

_STEPS = (2, 4, 6, 8, 10, 12, 14, 16, 20, 24, 28, 32, 48, 64)


def edits(context: Context) -> Iterator[SmallEdit]:
    program = context.program
    if not context.situation.evidence.baseline.ub_excess:
        return
    sizes = [call.arguments[-1] for call in program.kernel_calls if call.name == "InitBuffer" and call.arguments]
    divisions = [
        n for origin in backward_slice(program, sizes) for n in origin.find("binary_expression") if n.operator == "/"
    ]
    # In `ub / coefficient / grain * grain`, the innermost division is the one.
    divisors = [node["right"] for node in divisions if node["left"].stripped().operator != "/"]
    for origin in backward_slice(program, divisors):
        holder = context.holder_of(origin)
        if holder is None or program.resolve(origin.stripped()):
            continue
        addends = [
            n
            for n in parts_of(origin)
            if integer_value(n) and (n is origin or not n.parent or n.parent.operator in ("", "+"))
        ]
        for step in _STEPS:
            rewrites = [(node, str((integer_value(node) or 0) + step)) for node in addends]
            whole = f"{origin.text if origin.operator in ('+', '*') else as_factor(origin.text)} + {step}"
            for node, text in rewrites or [(origin, whole if origin is holder else f"({whole})")]:
                parts = [(holder, [replace(node, text)])]
                yield rewriting(node, parts, 1.2 + step / 100, "ub-budget", context.constants.get(holder, ()))
