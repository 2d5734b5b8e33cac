"""Writes a recorded computation as Python that runs on the CPU."""

import math
from collections import Counter
from collections.abc import Callable, Mapping
from typing import Any

import torch

from ..cases.recipes import Apply, Constant, Input, Recipe, Ref
from ..cases.tensors import leaves, map_leaves

_SYMBOLS = {"add": "+", "sub": "-", "mul": "*", "div": "/", "truediv": "/", "pow": "**", "matmul": "@", "and": "&"}
_SYMBOLS |= {"or": "|", "lt": "<", "le": "<=", "gt": ">", "ge": ">=", "eq": "==", "ne": "!=", "floordiv": "//"}
_MOVES = ("cpu", "npu", "wrap_tensor_to", "detach")
_LONGEST_INLINE = 60


class Unwritable(Exception):
    pass


class Code(str):
    """Python source, as opposed to a string that the source should quote."""

    __slots__ = ()


class _Operation(Code):
    """Needs parentheses to be an operand."""

    __slots__ = ()


def literal(value: Any) -> str:
    if isinstance(value, Code):
        return value
    if isinstance(value, torch.device) or (isinstance(value, str) and value.startswith("npu")):
        return '"cpu"'
    if isinstance(value, float) and not math.isfinite(value):
        return f'float("{value}")'
    if isinstance(value, list):
        return f"[{', '.join(map(literal, value))}]"
    if isinstance(value, tuple):
        return f"({', '.join(map(literal, value))}{',' * (len(value) == 1)})"
    if isinstance(value, slice):
        return f"slice({literal(value.start)}, {literal(value.stop)}, {literal(value.step)})"
    if value is None or value is ... or isinstance(value, int | float | str | torch.dtype | torch.memory_format):
        return "..." if value is ... else repr(float(value) if isinstance(value, float) else value)
    raise Unwritable(type(value).__name__)


def recipe_lines(
    recipe: Recipe, inputs: list[str], scalars: Mapping[float, str], constant: Callable[[torch.Tensor], str]
) -> list[str]:
    """A function's body. `scalars` has names to use for numbers."""
    calls = [step for step in recipe.steps if isinstance(step, Apply)]
    uses = Counter(ref.step for step in calls for ref in leaves(step.arguments, Ref))
    # With a step that changes a tensor in place, the order matters and nothing is folded into a later line.
    in_order = any(step.position is None or (_name(step).endswith("_") and "__" not in _name(step)) for step in calls)
    lines, values = [], []
    for number, step in enumerate(recipe.steps):
        if isinstance(step, Input):
            code = Code(inputs[step.index] + f".to({step.dtype})" * bool(step.dtype) + ".clone()" * in_order)
        elif isinstance(step, Constant):
            code = Code(constant(step.value))
        else:
            arguments = map_leaves(step.arguments, Ref, lambda ref: values[ref.step])
            args, kwargs = map_leaves(arguments, float, lambda x: Code(scalars[x]) if x in scalars else x)
            code = _call(step, args, kwargs)
            if step.position is None:
                lines.append(code)
                code = args[0]
        is_last = number == len(recipe.steps) - 1
        if not (code.isidentifier() or is_last) and (in_order or uses[number] > 1 or len(code) > _LONGEST_INLINE):
            lines.append(f"step{len(lines) + 1} = {code}")
            code = Code(f"step{len(lines)}")
        values.append(code)
    return [*lines, f"return {values[-1]}"]


def _name(step: Apply) -> str:
    return getattr(step.function, "__name__", "")


def _operand(value: Any) -> str:
    is_negative = isinstance(value, int | float) and value < 0
    return f"({literal(value)})" if isinstance(value, _Operation) or is_negative else literal(value)


def _call(step: Apply, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Code:
    name, path = _name(step), torch.overrides.resolve_name(step.function) or ""
    plain, is_method = name.strip("_"), path.startswith("torch.Tensor.")
    if name in _MOVES and not kwargs.get("dtype"):
        return args[0]
    if is_method and len(args) == 2 and not kwargs and (name == plain or name.startswith("__")):
        if plain in _SYMBOLS:
            return _Operation(f"{_operand(args[0])} {_SYMBOLS[plain]} {_operand(args[1])}")
        if plain[0] == "r" and plain[1:] in _SYMBOLS:
            return _Operation(f"{_operand(args[1])} {_SYMBOLS[plain[1:]]} {_operand(args[0])}")
    if name in ("__getitem__", "__setitem__"):
        place = f"{_operand(args[0])}[{_index(args[1])}]"
        return Code(place + "".join(f" = {literal(value)}" for value in args[2:]))
    if name == "__get__":
        return Code(f"{_operand(args[0])}.{path.split('.')[-2]}")
    if not path:
        raise Unwritable(name or "a function with no name")
    listed = [*map(literal, args[is_method:]), *(f"{key}={literal(value)}" for key, value in kwargs.items())]
    head = f"{_operand(args[0])}.{name}" if is_method else path
    return Code(f"{head}({', '.join(listed)})" + f"[{step.position}]" * step.is_one_of_several)


def _index(index: Any) -> str:
    if isinstance(index, tuple) and len(index) > 1:
        return ", ".join(map(_index, index))
    if not isinstance(index, slice):
        return literal(index)
    parts = (index.start, index.stop, *[index.step] * (index.step is not None))
    return ":".join("" if part is None else literal(part) for part in parts)
