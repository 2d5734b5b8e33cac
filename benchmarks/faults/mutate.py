"""Seeds faults by mutating the operators' syntax trees, and writes those that change the result to mutations.json.

    python mutate.py [OPERATOR...]

A mutation is kept if it compiles and the operator's test fails, in program order or under one random schedule.
The kinds take turns, and within a kind the place is drawn at random.
"""

import itertools
import json
import random
import re
import sys
from collections.abc import Callable, Iterator
from concurrent.futures import ProcessPoolExecutor
from typing import Any

from ascend_precision.core.errors import NotChecked
from ascend_precision.core.progress import Progress
from ascend_precision.core.trial import Backend, Conditions, Schedule, TestRun
from ascend_precision.debugger.report.model import Report
from ascend_precision.debugger.target.options import Target
from ascend_precision.debugger.target.testing import open_tested
from ascend_precision.instrument.ascendc import api
from ascend_precision.instrument.cpp.program import Program
from ascend_precision.instrument.cpp.syntax import Node
from variants import MUTATIONS, PROJECT, specifications

PER_OPERATOR = 11
_TRIES_PER_TURN = 3
_OPERATORS = (("+", "-", "*", "/", "%"), ("<", "<=", ">", ">=", "==", "!="))
_CALLS = (api.BINARY, api.WITH_SCALAR, ("Exp", "Ln", "Sqrt", "Abs", "Relu", "Tanh", "Sigmoid"), api.REDUCTIONS)
_SYNCHRONISING = ("SetFlag", "WaitFlag", "EnQue", "FreeTensor", "SetAtomicAdd", "SyncAll")
_ENUMERATIONS = (
    ("MTE2_V", "V_MTE2", "V_MTE3", "MTE3_V", "MTE3_MTE2", "MTE2_MTE3"),
    ("VECIN", "VECOUT"),
    ("CAST_RINT", "CAST_FLOOR", "CAST_CEIL", "CAST_TRUNC", "CAST_ROUND"),
    ("LT", "GT", "LE", "GE", "EQ", "NE"),
    ("true", "false"),
)

# The span to replace, given by its first and last node; its replacements; and the statements to blame.
Site = tuple[Node, Node, list[str], list[Node]]


def _between(first: Node, second: Node) -> str:
    return first.file.text[first.end : second.start]


def _operator(program: Program, node: Node) -> Iterator[Site]:
    for group in (group for group in _OPERATORS if node.kind == "binary_expression" and node.operator in group):
        left, right, gap = node["left"].text, node["right"].text, _between(node["left"], node["right"])
        others = [other for other in group if other != node.operator]
        yield node, node, [left + gap.replace(node.operator, other, 1) + right for other in others], [node]


def _dropped_term(program: Program, node: Node) -> Iterator[Site]:
    if node.kind == "binary_expression" and node.operator in _OPERATORS[0]:
        kept = [node["left"].text]
        if node.operator in ("+", "*"):
            kept.append(node["right"].text)
        yield node, node, kept, [node]


def _variable(program: Program, node: Node) -> Iterator[Site]:
    variable, parent = program.resolve(node) if node.kind == "identifier" else None, node.parent
    if variable and parent and parent.get("declarator") is not node and parent.get("left") is not node:
        alike = [
            v.name for v in program.in_scope(node) if v is not variable and v.type.compact == variable.type.compact
        ]
        yield node, node, alike, [node]


def _constant(program: Program, node: Node) -> Iterator[Site]:
    if node.kind == "number_literal" and (number := re.fullmatch(r"(-?[\d.]+(?:e-?\d+)?)([a-zA-Z]*)", node.text)):
        value = float(number[1]) if program.category_of(node) == "real" else int(number[1])
        others = {value + 1, value * 2, value - 1 if isinstance(value, int) else -value} - {value}
        yield node, node, [f"{other}{number[2]}" for other in sorted(others)], [node]


def _other_call(program: Program, node: Node) -> Iterator[Site]:
    for group in (group for group in (*_CALLS, *_ENUMERATIONS) if not node.children and node.text in group):
        yield node, node, [other for other in group if other != node.text], [node]


def _swapped_arguments(program: Program, node: Node) -> Iterator[Site]:
    for first, second in (
        itertools.pairwise(node.children) if node.kind in ("argument_list", "initializer_list") else ()
    ):
        if program.category_of(first) == program.category_of(second) and first.compact != second.compact:
            yield first, second, [second.text + _between(first, second) + first.text], [node]


def _is_call(statement: Node, names: tuple[str, ...]) -> bool:
    calls = statement.calls() if statement.kind == "expression_statement" and statement.in_block else []
    return bool(calls) and calls[0].node is statement.children[0] and calls[0].name in names


def _neighbours(statement: Node) -> tuple[list[Node], list[Node]]:
    """Returns the statement before and the one after, past any barriers."""
    siblings = [s for s in (statement.parent or statement).children if not _is_call(s, ("PipeBarrier",))]
    return [s for s in siblings if s.end <= statement.start][-1:], [s for s in siblings if s.start >= statement.end][:1]


def _deletion_of(names: tuple[str, ...]) -> Callable[[Program, Node], Iterator[Site]]:
    """Returns a finder of the places where a call of one of these names can be deleted.

    The statements beside the gap are to blame or, if there are none, the loop or branch that holds it.
    """

    def sites(program: Program, node: Node) -> Iterator[Site]:
        if _is_call(node, names):
            yield node, node, [""], [node, *([*itertools.chain(*_neighbours(node))] or [list(node.ancestors())[1]])]

    return sites


def _swapped_statements(program: Program, node: Node) -> Iterator[Site]:
    names = (*api.VECTOR, *api.COPIES, *_SYNCHRONISING)
    for following in _neighbours(node)[1] if _is_call(node, names) else ():
        if _is_call(following, names):
            yield node, following, [following.text + _between(node, following) + node.text], [node, following]


KINDS = {
    "operator": _operator,
    "variable": _variable,
    "dropped term": _dropped_term,
    "constant": _constant,
    "other call or mode": _other_call,
    "swapped arguments": _swapped_arguments,
    "missing step": _deletion_of(tuple(api.VECTOR)),
    "missing sync": _deletion_of(_SYNCHRONISING),
    "swapped statements": _swapped_statements,
}


def _lines(node: Node) -> range:
    """Returns the lines of a node's statement: of a loop or a branch, only those of its head."""
    statement = node.statement
    end = body.start if (body := statement.get("body") or statement.get("consequence")) else statement.end
    return range(statement.location.line, node.file.line_of(end) + 1)


def _is_logic(node: Node) -> bool:
    """Tells whether a node may be mutated. The host's checks and registration are left alone."""
    holders = (holder.text for holder in node.ancestors() if holder.kind in ("call_expression", "function_definition"))
    return not any(text.startswith(("TORCH_", "m.")) for text in holders)


def _changes_the_result(backend: Backend, path: str, text: str) -> bool:
    runs = [TestRun(conditions=Conditions(schedule)) for schedule in (Schedule(), Schedule("random", 1))]
    try:
        statuses = {
            r.status for results in backend.test({**backend.sources, path: text.encode()}, runs) for r in results
        }
    except NotChecked:
        return False
    return "failed" in statuses and statuses <= {"passed", "failed"}


def mutations_of(operator: str) -> list[dict[str, Any]]:
    chance, kept = random.Random(operator), []
    with open_tested(Target(operator, PROJECT, timeout=2), Report(None), Progress()) as (backend, _):
        program = Program(backend.operator, backend.sources)
        nodes = [n for file in (*program.kernel_files, *program.host_files) for n in file.root.walk() if _is_logic(n)]
        sites = {kind: [s for node in nodes for s in find(program, node) if s[2]] for kind, find in KINDS.items()}
        for kind in itertools.cycle(chance.sample(list(KINDS), len(KINDS))):
            if len(kept) == PER_OPERATOR or not any(sites.values()):
                break
            for _ in range(min(_TRIES_PER_TURN, len(sites[kind]))):
                first, last, options, blamed = sites[kind].pop(chance.randrange(len(sites[kind])))
                file, old, new = first.file, first.file.text[first.start : last.end], chance.choice(options)
                new += "\n" * (old.count("\n") - new.count("\n"))
                if _changes_the_result(backend, file.path, file.text[: first.start] + new + file.text[last.end :]):
                    name = file.path.removeprefix(backend.operator.folder + "/")
                    lines = sorted({line for node in blamed for line in _lines(node)})
                    kept.append(
                        {"kind": kind, "file": name, "start": first.start, "old": old, "new": new, "lines": lines}
                    )
                    break
    return kept


def main() -> None:
    operators = sys.argv[1:] or list(specifications())
    with ProcessPoolExecutor() as pool:
        made = dict(zip(operators, pool.map(mutations_of, operators), strict=True))
    every = (json.loads(MUTATIONS.read_text()) if MUTATIONS.exists() else {}) | made
    groups = (f'"{name}": [\n' + ",\n".join(f" {json.dumps(m)}" for m in every[name]) + "\n]" for name in sorted(every))
    MUTATIONS.write_text("{\n" + ",\n".join(groups) + "\n}\n")


if __name__ == "__main__":
    main()
