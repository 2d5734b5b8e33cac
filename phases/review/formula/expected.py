"""The formulas that the design document and the tests state."""

import ast
import re
import warnings
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from ....core.finding import Location
from ....core.text import decode
from ....instrument.dryrun.values import Term
from ..design import Design
from .python_source import Reader, Unreadable, assignments, source_of

_COMPARISONS = ("assert_close", "allclose", "assert_allclose", "isclose", "equal", "assertRtolEqual")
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
class Expected:
    term: Term
    location: Location
    source: str  # in words
    fixed: Mapping[str, float] = field(default_factory=dict)  # parameters for which it has a number written in


def from_design(design: Design, leaves: Mapping[str, Term]) -> Iterator[Expected]:
    """Its names are those of the host function. Lines may define names for other lines to use."""
    names: dict[str, ast.expr | None] = {}
    lines: dict[str, int] = {}
    for number, line in design.formula_lines:
        for pattern, replacement in _NOTATION:
            line = re.sub(pattern, replacement, line)
        left, *sides = re.split(r"=(?![^(]*\))", line.strip(" -*"))  # and not within parentheses
        for module in filter(None, (_parsed(side.strip()) for side in sides[-1:])):
            name = re.sub(r"\(.*", "", left).split()[-1:] or [""]
            if module.body and isinstance(statement := module.body[0], ast.Expr):
                names[name[0]], lines[name[0]] = statement.value, number
    used = {node.id for value in names.values() if value for node in ast.walk(value) if isinstance(node, ast.Name)}
    for name, value in names.items():
        if value and (name not in used or name in leaves) and (term := _read(Reader(leaves, names, {}), value)):
            yield Expected(term, Location(design.path, lines[name]), "the design's formula")


def from_test(path: str, data: bytes, torch_names: Sequence[str], leaves: Mapping[str, Term]) -> Iterator[Expected]:
    module = _parsed(decode(data)) or ast.Module([], [])
    functions = {node.name: node for node in module.body if isinstance(node, ast.FunctionDef)}
    outside = [node for node in module.body if not isinstance(node, ast.FunctionDef | ast.ClassDef)]
    for body in (outside, *(node.body for node in ast.walk(module) if isinstance(node, ast.FunctionDef))):
        nodes = [node for statement in body for node in ast.walk(statement)]
        calls = [node for node in nodes if isinstance(node, ast.Call) and isinstance(node.func, ast.Attribute)]
        own = [
            call
            for call in calls
            if getattr(call.func, "attr", "") in torch_names and ".ops." in ast.unparse(call.func)
        ]
        if len(own) != 1:
            continue
        names = assignments(outside) | assignments(body)
        bound, fixed = _bindings(own[0], names, leaves)
        sides = [side for call in calls if getattr(call.func, "attr", "") in _COMPARISONS for side in call.args[:2]]
        differences = [node for node in nodes if isinstance(node, ast.BinOp) and isinstance(node.op, ast.Sub)]
        reader = Reader(bound, names, functions)
        for pair in ([d.left, d.right] for d in differences if not sides):
            sides += pair * any(_comes_from(side, own[0], names) for side in pair)
        for side in sides:
            if (term := _read(reader, side)) and term not in leaves.values():
                yield Expected(term, Location(path, side.lineno), "the test's reference", fixed)


def _comes_from(node: ast.expr, call: ast.Call, names: Mapping[str, ast.expr | None]) -> bool:
    return any(origin is call for origin in _origins(node, names))


def _origins(node: ast.expr, names: Mapping[str, ast.expr | None]) -> list[ast.expr]:
    found = [source_of(node)]
    while isinstance(last := found[-1], ast.Name) and (value := names.get(last.id)) and len(found) < 8:
        found.append(source_of(value))
    return found


def _bindings(
    call: ast.Call, names: Mapping[str, ast.expr | None], leaves: Mapping[str, Term]
) -> tuple[dict[str, Term], dict[str, float]]:
    bound, fixed = {}, {}
    given = dict(zip(leaves, call.args, strict=False)) | {k.arg: k.value for k in call.keywords if k.arg in leaves}
    for name, argument in given.items():
        origins = _origins(argument, names)
        bound |= {origin.id: leaves[str(name)] for origin in origins if isinstance(origin, ast.Name)}
        if isinstance(value := _read(Reader({}, {}, {}), origins[0], float), float):
            fixed[name] = value
    return bound, fixed


def _read(reader: Reader, node: ast.expr, wanted: type = Term) -> Any:
    try:
        return value if isinstance(value := reader.read(node), wanted) else None
    except Unreadable:
        return None


def _parsed(text: str) -> ast.Module | None:
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            return ast.parse(text)
    except (SyntaxError, ValueError):
        return None
