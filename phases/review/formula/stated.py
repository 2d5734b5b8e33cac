"""The formulas that the design document and the tests state."""

import ast
import re
import warnings
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Literal

from ....core.finding import Location
from ....core.messages import Message, say
from ....core.text import decode
from ....instrument.dryrun.values import Term
from ..design import Design
from .python_source import FormulaReader, NotAFormula, assignments, names_in, source_of

_COMPARISONS = ("assert_close", "allclose", "assert_allclose", "isclose", "equal", "assertRtolEqual")
# How many assignments a name is followed through. It ends the search where two stand for each other.
_MOST_ALIASES = 8
# From LaTeX and mathematical signs to Python.
_NOTATION = (
    (r"\\(?:left|right|operatorname|text|mathrm)|[$`]", ""),
    (r"\\frac\{([^{}]*(?:\{[^{}]*\}[^{}]*)*)\}\{([^{}]*(?:\{[^{}]*\}[^{}]*)*)\}", r"((\1)/(\2))"),
    (r"\\cdot|\\times|[\u00d7\u00b7\u2299]", "*"),
    (r"\\sqrt\{", "sqrt{"),
    (r"(?<![\w}])\{(\w+)\}(?=\()", r"\1"),
    (r"\[i\]|_i\b|_\{i\}|\\", ""),
    (r"\|([^|]+)\|", r"abs(\1)"),
    (r"\^", "**"),
    ("\u00b2", "**2"),
    ("\u2212", "-"),
    (r"[{\uff08]", "("),
    (r"[}\uff09]", ")"),
)


@dataclass(frozen=True)
class StatedFormula:
    """What a document says that the operator computes."""

    term: Term
    location: Location
    origin: Literal["design", "test"]
    fixed: Mapping[str, float] = field(default_factory=dict)  # parameters for which it has a number written in

    @property
    def description(self) -> Message:
        return say("the design's formula") if self.origin == "design" else say("the test's reference")


def from_design(design: Design, leaves: Mapping[str, Term]) -> Iterator[StatedFormula]:
    """Yields the design's formulas, in the host function's names. Lines may define names for other lines to use."""
    names: dict[str, ast.expr] = {}
    lines: dict[str, int] = {}
    for number, line in design.formula_lines:
        if equation := _equation(line):
            name, value = equation
            names[name], lines[name] = value, number
    used = {name for value in names.values() for name in names_in(value)}
    for name, value in names.items():
        is_result = name not in used or name in leaves
        if is_result and (term := _read(FormulaReader(leaves, names, {}), value)):
            yield StatedFormula(term, Location(design.path, lines[name]), "design")


def _equation(line: str) -> tuple[str, ast.expr] | None:
    """Returns the name that a line defines, and what stands after its last equals sign."""
    for pattern, replacement in _NOTATION:
        line = re.sub(pattern, replacement, line)
    left, *sides = re.split(r"=(?![^(]*\))", line.strip(" -*"))  # and not within parentheses
    module = _parsed(sides[-1].strip()) if sides else None
    if not (module and module.body and isinstance(statement := module.body[0], ast.Expr)):
        return None
    words = left.partition("(")[0].split()
    return words[-1] if words else "", statement.value


def from_test(
    path: str, data: bytes, torch_names: Sequence[str], leaves: Mapping[str, Term]
) -> Iterator[StatedFormula]:
    """Yields what the operator's output is compared with, in each function that calls the operator once."""
    module = _parsed(decode(data)) or ast.Module([], [])
    functions = {node.name: node for node in module.body if isinstance(node, ast.FunctionDef)}
    outside = [node for node in module.body if not isinstance(node, ast.FunctionDef | ast.ClassDef)]
    for body in (outside, *(node.body for node in ast.walk(module) if isinstance(node, ast.FunctionDef))):
        nodes = [node for statement in body for node in ast.walk(statement)]
        own = [call for call in _method_calls(nodes, torch_names) if ".ops." in ast.unparse(call.func)]
        if len(own) != 1:
            continue
        names = assignments(outside) | assignments(body)
        bound, fixed = _bindings(own[0], names, leaves)
        reader = FormulaReader(bound, names, functions)
        for side in _compared(nodes, own[0], names):
            if (term := _read(reader, side)) and term not in leaves.values():
                yield StatedFormula(term, Location(path, side.lineno), "test", fixed)


def _method_calls(nodes: list[ast.AST], names: Sequence[str]) -> list[ast.Call]:
    return [
        node
        for node in nodes
        if isinstance(node, ast.Call) and isinstance(node.func, ast.Attribute) and node.func.attr in names
    ]


def _compared(nodes: list[ast.AST], call: ast.Call, names: Mapping[str, ast.expr | None]) -> list[ast.expr]:
    """Returns both sides of every comparison or, if there is none, of every difference from the call's result."""
    sides = [side for comparison in _method_calls(nodes, _COMPARISONS) for side in comparison.args[:2]]
    if sides:
        return sides
    for node in nodes:
        if isinstance(node, ast.BinOp) and isinstance(node.op, ast.Sub):
            pair = [node.left, node.right]
            if any(_comes_from(side, call, names) for side in pair):
                sides += pair
    return sides


def _comes_from(node: ast.expr, call: ast.Call, names: Mapping[str, ast.expr | None]) -> bool:
    return any(origin is call for origin in _origins(node, names))


def _origins(node: ast.expr, names: Mapping[str, ast.expr | None]) -> list[ast.expr]:
    """Returns an expression, and what it stands for in turn."""
    found = [source_of(node)]
    while isinstance(last := found[-1], ast.Name) and (value := names.get(last.id)) and len(found) < _MOST_ALIASES:
        found.append(source_of(value))
    return found


def _bindings(
    call: ast.Call, names: Mapping[str, ast.expr | None], leaves: Mapping[str, Term]
) -> tuple[dict[str, Term], dict[str, float]]:
    """Returns the test's names for the host function's parameters, and the numbers that it passes for any."""
    bound, fixed = {}, {}
    given = dict(zip(leaves, call.args, strict=False)) | {k.arg: k.value for k in call.keywords if k.arg in leaves}
    for name, argument in given.items():
        origins = _origins(argument, names)
        bound |= {origin.id: leaves[str(name)] for origin in origins if isinstance(origin, ast.Name)}
        if isinstance(value := _read(FormulaReader({}, {}, {}), origins[0], float), float):
            fixed[name] = value
    return bound, fixed


def _read(reader: FormulaReader, node: ast.expr, wanted: type = Term) -> Any:
    try:
        return value if isinstance(value := reader.read(node), wanted) else None
    except NotAFormula:
        return None


def _parsed(text: str) -> ast.Module | None:
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            return ast.parse(text)
    except (SyntaxError, ValueError):
        return None
