"""Gathers the one-expression edits of a whole operator, likeliest first."""

from collections.abc import Iterator
from dataclasses import dataclass

from ...instrument import api
from ...instrument.choices import Alternative
from ...instrument.edits import Edit, replace, rewritten
from ...instrument.flow import LOOPS, backward_slice, is_constexpr_if
from ...instrument.program import Program
from ...instrument.syntax import Call, Node, readable
from .candidate import Candidate, Situation
from .mutations import Mutation, Mutator, integer_value, parts_of
from .suspects import Suspects
from .writing import as_factor, padded_copy

_INTERCHANGEABLE = (api.BINARY, api.WITH_SCALAR, ("Exp", "Ln", "Sqrt", "Rsqrt", "Abs"), api.REDUCTIONS)
_NOT_COMPUTATION = ("TORCH_CHECK", "ASSERT", "printf", "DumpTensor", "static_assert", "KERNEL_TASK_TYPE_DEFAULT")
_SUSPICION_WEIGHT = 0.15
_BUDGET_STEPS = (2, 4, 6, 8, 10, 12, 14, 16, 20, 24, 28, 32, 48, 64)


@dataclass(frozen=True)
class SmallEdit:
    expression: Node  # the whole expression that is swapped at run time
    mutation: Mutation
    cost: float
    kind: str | None = None  # None: it follows from what the expression decides

    @property
    def unlikeliness(self) -> float:
        """Suspicion decides what to try first. Among edits that all work, the commonest slip is the likeliest."""
        return self.mutation.cost + _SUSPICION_WEIGHT * self.cost

    @property
    def edit(self) -> Edit:
        return replace(self.mutation.node, self.mutation.text)

    @property
    def alternative(self) -> Alternative:
        return Alternative(self.expression, rewritten(self.expression, [self.edit]))

    def candidate(self, suspects: Suspects) -> Candidate:
        node, kind = self.mutation.node, self.kind or suspects.kind(self.mutation.node)
        after = " ".join(readable(self.alternative.text.encode("latin-1")).split())
        message = f"{_SUBJECTS[kind]}: `{self.expression.code}` should be `{after}`."
        return Candidate(kind, node.location, message, f"Write `{after}`.", (self.edit,), by_trial=True)


_SUBJECTS = {
    "gm-offset": "The GM offset is wrong",
    "copy-length": "The length of the copy is wrong",
    "tail-alignment": "The last copy moves more than the tail",
    "tile-length": "The length is wrong",
    "core-split": "The cores' ranges do not cover the data exactly once",
    "vector-count": "The number of elements to compute on is wrong",
    "ub-budget": "The tile is sized for less UB than its buffers take",
    "tiling": "The host's tiling is wrong",
    "logic": "This step is wrong",
}


def small_edits(situation: Situation, suspects: Suspects) -> list[SmallEdit]:
    program, edits = situation.program, []
    for function in program.functions.values():
        for expression in _expressions(function.node):
            costs = {node: suspects.cost(node) for node in parts_of(expression)}
            if all(cost is None for cost in costs.values()):
                continue
            for mutation in Mutator(program, expression, suspects.is_length(expression)).mutations():
                if (cost := costs[mutation.node]) is not None:
                    edits.append(SmallEdit(expression, mutation, cost + mutation.cost))
    edits += [*_other_calls(program, suspects), *_exact_stores(situation), *budget_edits(situation)]
    unique = {
        (edit.expression, "".join(edit.alternative.text.split())): edit for edit in sorted(edits, key=lambda e: -e.cost)
    }
    return sorted(
        (edit for (expression, text), edit in unique.items() if text != expression.compact), key=lambda edit: edit.cost
    )


def _expressions(node: Node) -> Iterator[Node]:
    """The outermost expressions whose value may be chosen at run time."""
    if node.kind == "declaration" and {"constexpr", "static"} & {child.text for child in node.children}:
        return
    if node.kind in ("init_declarator", "assignment_expression"):
        yield from _values(node.get("value") or node["right"])
    elif node.kind in ("return_statement", "field_initializer"):
        yield from (value for child in node.children[-1:] for value in _values(child))
    elif node.kind == "call_expression":
        if not Call(node).name.startswith(_NOT_COMPUTATION):
            # InitBuffer takes its queue by reference, and a choice is not one.
            arguments = Call(node).arguments[Call(node).name == "InitBuffer" :]
            yield from (value for argument in arguments for value in _values(argument))
    elif node.kind not in ("parameter_list", "template_argument_list", "lambda_expression"):
        condition = node.get("condition") if node.kind in (*LOOPS, "if_statement") else None
        if condition and not is_constexpr_if(node) and "ASCEND_IS" not in condition.text:
            yield condition.get("value") or condition
        yield from (found for child in node.children if child is not condition for found in _expressions(child))


def _values(node: Node) -> Iterator[Node]:
    if node.kind in ("initializer_list", "argument_list"):
        yield from (value for child in node.children for value in _values(child))
    elif node.kind == "initializer_pair":
        yield from _values(node["value"])
    elif not node.find("lambda_expression", "ERROR") and not _is_named_for_a_macro(node):
        yield node


def _is_named_for_a_macro(node: Node) -> bool:
    """A launch macro pastes the kernel's name and captures its other arguments by name or reference."""
    call = node.parent and node.parent.parent
    return call is not None and call.kind == "call_expression" and Call(call).name.isupper()


def _other_calls(program: Program, suspects: Suspects) -> Iterator[SmallEdit]:
    for vector in api.vector_calls(program):
        call, cost = vector.call, suspects.cost(vector.call.node) or 0.0
        for group in (group for group in _INTERCHANGEABLE if call.name in group):
            for name in (name for name in group if name != call.name):
                text = call.function.text.replace(call.name, name)
                yield SmallEdit(call.node, Mutation(call.function, text, 2.1), cost + 2.1, "logic")
        if call.name in ("Sub", "Div") and len(vector.tensors) == 3:
            _, first, second = vector.tensors
            swapped = rewritten(call.node, [replace(first, second.text), replace(second, first.text)])
            yield SmallEdit(call.node, Mutation(call.node, swapped, 1.9), cost + 1.9, "logic")


def _exact_stores(situation: Situation) -> Iterator[SmallEdit]:
    """A DataCopy that was given a rounded or a full length can store an exact one only as a DataCopyPad."""
    program = situation.program
    for copy in situation.copies_with("gm-write-overrun", "gm-write-in-padding", "core-race"):
        if not copy.by_count or copy.direction != "out" or copy.length is None:
            continue
        mutations = Mutator(program, copy.length, is_length=True).mutations()
        for mutation in mutations:
            ((type_name, values),) = padded_copy(
                program, copy, rewritten(copy.length, [replace(mutation.node, mutation.text)])
            )
            edits = [
                replace(copy.call.function, f"{copy.call.qualifier}DataCopyPad"),
                replace(copy.length, type_name + values),
            ]
            yield SmallEdit(
                copy.call.node,
                Mutation(copy.call.node, rewritten(copy.call.node, edits), mutation.cost + 0.1),
                mutation.cost + 0.1,
                "tail-alignment",
            )


def budget_edits(situation: Situation) -> Iterator[SmallEdit]:
    """Raises the number of bytes per element that the host divides UB by, in the smallest steps first."""
    program = situation.program
    if not situation.evidence.baseline.ub_excess:
        return
    sizes = [call.arguments[-1] for call in program.kernel_calls if call.name == "InitBuffer" and call.arguments]
    divisions = [
        n for origin in backward_slice(program, sizes) for n in origin.find("binary_expression") if n.operator == "/"
    ]
    # In `ub / coefficient / grain * grain`, the innermost division is the one.
    divisors = [node["right"] for node in divisions if node["left"].stripped().operator != "/"]
    expressions = [expression for function in program.functions.values() for expression in _expressions(function.node)]
    for origin in backward_slice(program, divisors):
        holder = next((expression for expression in expressions if expression.contains(origin)), None)
        if holder is None or program.resolve(origin.stripped()):
            continue
        addends = [
            n
            for n in parts_of(origin)
            if integer_value(n) and (n is origin or not n.parent or n.parent.operator in ("", "+"))
        ]
        for step in _BUDGET_STEPS:
            rewrites = [Mutation(node, str((integer_value(node) or 0) + step), 0) for node in addends]
            for mutation in rewrites or [Mutation(origin, f"({as_factor(origin.text)} + {step})", 0)]:
                yield SmallEdit(holder, mutation, step / 100, "ub-budget")
