"""Writes a recorded computation as Python that runs on the CPU."""

import math
from collections import Counter
from collections.abc import Callable, Mapping
from typing import Any

import torch

from ..cases.op_graph import name_of
from ..cases.recipes import Apply, Constant, Input, Recipe, Ref
from ..cases.tensors import leaves, map_leaves

# The methods of a tensor that are written as an operator.
_SYMBOLS = {
    "add": "+",
    "sub": "-",
    "mul": "*",
    "div": "/",
    "truediv": "/",
    "floordiv": "//",
    "pow": "**",
    "matmul": "@",
    "and": "&",
    "or": "|",
    "lt": "<",
    "le": "<=",
    "gt": ">",
    "ge": ">=",
    "eq": "==",
    "ne": "!=",
}
_MOVES = ("cpu", "npu", "wrap_tensor_to", "detach")  # left out, since everything stays on the CPU
_LONGEST_INLINE = 60  # characters; a longer expression gets a line of its own


class Unwritable(Exception):
    """A value or a function has no spelling in Python. The error's text is its name."""


class Code(str):
    """Python source, as opposed to a string that the source should quote."""

    __slots__ = ()


class _Operation(Code):
    """Source that needs parentheses to be an operand."""

    __slots__ = ()


def literal(value: Any) -> str:
    """Returns the source for a value, with the CPU in place of any device. Raises Unwritable."""
    if isinstance(value, Code):
        return value
    if isinstance(value, torch.device) or (isinstance(value, str) and value.startswith("npu")):
        return '"cpu"'
    if isinstance(value, float):
        return repr(float(value)) if math.isfinite(value) else f'float("{value}")'
    if isinstance(value, list):
        return f"[{', '.join(map(literal, value))}]"
    if isinstance(value, tuple):
        items = ", ".join(map(literal, value))
        return f"({items},)" if len(value) == 1 else f"({items})"
    if isinstance(value, slice):
        return f"slice({literal(value.start)}, {literal(value.stop)}, {literal(value.step)})"
    if value is ...:
        return "..."
    if value is None or isinstance(value, int | str | torch.dtype | torch.memory_format):
        return repr(value)
    raise Unwritable(type(value).__name__)


def recipe_lines(
    recipe: Recipe, inputs: list[str], scalars: Mapping[float, str], constant: Callable[[torch.Tensor], str]
) -> list[str]:
    """Returns the body of a function that computes the recipe.

    `inputs` has the source for each input, and `scalars` the names to use for numbers. `constant` writes a tensor.
    """
    uses = Counter(ref.step for step in recipe.calls for ref in leaves(step.arguments, Ref))
    # With a step that changes a tensor in place, the order matters and nothing is folded into a later line.
    keeps_order = any(_is_in_place(step) for step in recipe.calls)
    lines: list[str] = []
    values: list[Code] = []  # the source for the value of each step
    for number, step in enumerate(recipe.steps):
        if isinstance(step, Input):
            code = _input(step, inputs[step.index], is_copied=keeps_order)
        elif isinstance(step, Constant):
            code = Code(constant(step.value))
        else:
            arguments = map_leaves(step.arguments, Ref, lambda ref: values[ref.step])
            args, kwargs = map_leaves(arguments, float, lambda x: Code(scalars[x]) if x in scalars else x)
            code = _call(step, args, kwargs)
            if step.position is None:  # an assignment, whose value is the tensor that it wrote to
                lines.append(code)
                code = args[0]
        is_last = number == len(recipe.steps) - 1
        needs_name = keeps_order or uses[number] > 1 or len(code) > _LONGEST_INLINE
        if needs_name and not is_last and not code.isidentifier():
            variable = f"step{len(lines) + 1}"
            lines.append(f"{variable} = {code}")
            code = Code(variable)
        values.append(code)
    return [*lines, f"return {values[-1]}"]


def _is_in_place(step: Apply) -> bool:
    name = name_of(step.function)
    return step.position is None or (name.endswith("_") and "__" not in name)


def _input(step: Input, source: str, is_copied: bool) -> Code:
    if step.dtype:
        source += f".to({step.dtype})"
    if is_copied:
        source += ".clone()"
    return Code(source)


def _operand(value: Any) -> str:
    is_negative = isinstance(value, int | float) and value < 0
    return f"({literal(value)})" if isinstance(value, _Operation) or is_negative else literal(value)


def _call(step: Apply, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Code:
    """Returns the source for a step, in the form in which a person would write it."""
    name = name_of(step.function)
    path = torch.overrides.resolve_name(step.function) or ""
    is_method = path.startswith("torch.Tensor.")
    if name in _MOVES and not kwargs.get("dtype"):
        return args[0]
    if is_method and len(args) == 2 and not kwargs and (operation := _with_symbol(name, args[0], args[1])):
        return operation
    if name == "__getitem__":
        return Code(f"{_operand(args[0])}[{_index(args[1])}]")
    if name == "__setitem__":
        return Code(f"{_operand(args[0])}[{_index(args[1])}] = {literal(args[-1])}")
    if name == "__get__":  # its path is such as torch.Tensor.T.__get__
        return Code(f"{_operand(args[0])}.{path.split('.')[-2]}")
    if not path:
        raise Unwritable(name or "a function with no name")

    if is_method:
        path, args = f"{_operand(args[0])}.{name}", args[1:]
    arguments = [*map(literal, args), *(f"{key}={literal(value)}" for key, value in kwargs.items())]
    call = f"{path}({', '.join(arguments)})"
    return Code(f"{call}[{step.position}]" if step.is_one_of_several else call)


def _with_symbol(method: str, first: Any, second: Any) -> _Operation | None:
    """Writes a method such as `add`, `__add__` or `__radd__` with its operator. One such as `add_` has none."""
    name = method.strip("_")
    if method != name and not method.startswith("__"):
        return None
    if name in _SYMBOLS:
        return _Operation(f"{_operand(first)} {_SYMBOLS[name]} {_operand(second)}")
    if name.startswith("r") and name[1:] in _SYMBOLS:
        return _Operation(f"{_operand(second)} {_SYMBOLS[name[1:]]} {_operand(first)}")
    return None


def _index(index: Any) -> str:
    """Returns the source for what stands between the brackets of a subscript."""
    if isinstance(index, tuple) and len(index) > 1:
        return ", ".join(map(_index, index))
    if not isinstance(index, slice):
        return literal(index)
    parts = [index.start, index.stop]
    if index.step is not None:
        parts.append(index.step)
    return ":".join("" if part is None else literal(part) for part in parts)
