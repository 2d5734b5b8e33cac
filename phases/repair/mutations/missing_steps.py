"""A vector call is missing."""

import heapq
from collections.abc import Iterator
from functools import cached_property
from itertools import product

from ....instrument.ascendc import api
from ....instrument.cpp.flow import LOOPS
from ....instrument.cpp.symbols import Variable
from ....instrument.cpp.syntax import Call, Node
from ..small_edit import SmallEdit, inserting
from ..writing import as_element, vector_barrier
from .context import Context

_UNARY = ("Exp", "Sqrt", "Abs", "Ln", "Relu", "Tanh", "Sigmoid")
_COMMUTING = ("Add", "Mul", "Max", "Min")
_MOST_TENSORS, _MOST = 8, 40000
OF_A_GAP = 0.6  # no evidence can point at a step that is not there, so no gap is less suspect than this
_ONLY_AS_USER, _ON_AN_INPUT, _CALLED_FOR = 0.25, 0.3, 0.7

# The call's name, its arguments but for the count, and how seldom it is the one that is missing.
Step = tuple[str, tuple[str, ...], float]


def edits(context: Context) -> Iterator[SmallEdit]:
    """A kernel of some hundred lines has room for a million calls, so only the likeliest are worked out."""
    places = ((gap, cost) for gap in _gaps(context) if (cost := context.suspects.cost(gap.at)) is not None)
    options = ((gap, min(cost, OF_A_GAP), *option) for gap, cost in places for option in gap.options())
    ranked = ((cost + step[2], number, gap, step, count) for number, (gap, cost, step, count) in enumerate(options))
    # Back in the order of the source, which settles ties later on.
    for _, _, gap, step, count in sorted(heapq.nsmallest(_MOST, ranked), key=lambda entry: entry[1]):
        yield gap.edit(step, count)


def _gaps(context: Context) -> Iterator["_Gap"]:
    for block in context.blocks:
        for before, after in zip([None, *block], [*block, None], strict=True):
            reads = after is not None and any(_reads_a_tensor(context, call) for call in after.calls())
            takes_a_value = before is not None and before.kind == "declaration" and "GetValue" in before.text
            gets_a_tensor = (
                (after is None or after.kind == "return_statement")
                and before is not None
                and bool(_acquired(context, before))
            )
            writes = before is not None and bool(_written_by(context, before))
            if (writes or reads or takes_a_value or gets_a_tensor) and (at := after or before):
                yield _Gap(context, before, after, at)


def _reads_a_tensor(context: Context, call: Call) -> bool:
    is_helper = bool(context.program.callees(call.name, call.node))
    takes_one = is_helper and any(context.program.category_of(argument) == "local" for argument in call.arguments)
    return takes_one or call.name in (*api.VECTOR, "GetValue")


def _acquired(context: Context, statement: Node) -> list[Node]:
    """The tensor variable that a statement takes from a buffer."""
    holders = [call.node.parent for call in statement.calls()[:1] if call.name in ("Get", "AllocTensor", "DeQue")]
    named = [
        holder.get("left") or holder.get("declarator") for holder in holders if holder and holder.statement is statement
    ]
    return [node for node in named if node and context.program.category_of(node) == "local"]


def _written_by(context: Context, statement: Node) -> list[Node]:
    """A helper is taken to write its first argument, as vector calls do."""
    if statement in context.vectors:
        return context.vectors[statement].tensors[:1]
    calls = [c for c in statement.calls()[:1] if api.called_by(statement) and context.program.callees(c.name, c.node)]
    return [node for call in calls for node in call.arguments[:1] if context.program.category_of(node) == "local"]


def _is_input(variable: Variable | None) -> bool:
    return variable is not None and any("DeQue" in value.text for value in variable.values)


class _Gap:
    def __init__(self, context: Context, before: Node | None, after: Node | None, at: Node) -> None:
        self._context, self._program, self._before, self._after, self.at = context, context.program, before, after, at
        point = at if after else Node(at.file, "gap", at.end, at.end, at.parent)
        self._scope, function = context.scope(point), context.program.function_of(at)
        self._point, self._written = point, _written_by(context, before) if before else []
        own = [v for statement, v in context.vectors.items() if function and function.node.contains(statement)]
        self._vectors = sorted(own, key=lambda v: abs(v.call.node.location.line - at.location.line + 0.4))
        mentioned = [tensor for vector in self._vectors for tensor in vector.tensors if self._scope.can_use(tensor)]
        self._types = {tensor.text: api.element_type(self._program, tensor) for tensor in mentioned}
        for variable in self._scope.variables:
            if self._program.category(variable) == "local":
                self._types.setdefault(variable.name, api.element_type_of(self._program, variable))
        # Rows of several tensors are often taken at one index.
        indices = {index.text for tensor in mentioned if (index := api.index_of(tensor))}
        indexed = {t.stripped()["argument"].text: t for v in own for t in v.tensors if api.index_of(t)}
        for (name, model), index in product(indexed.items(), sorted(indices)[:2]):
            self._types.setdefault(f"{name}[{index}]", api.element_type(self._program, model))

    def options(self) -> Iterator[tuple[Step, str]]:
        """Each with its count."""
        counts = [v.count.text for v in self._vectors if v.count and self._scope.can_use(v.count)]
        elsewhere = (v.count.text for v in self._context.vectors.values() if v.count)
        counts = counts or [name for name in elsewhere if name in self._scope.integers]
        fresh = {tensor.text for tensor in self._written}
        is_wasted, is_starved = self._shows("unused-result", self._before), self._shows("uninitialised", self._after)
        counts = counts or self._scope.integers
        for (target, is_empty, doubt), (place, count) in product(
            self._targets(), enumerate([*dict.fromkeys(counts)][:2])
        ):
            for name, arguments, slip in self._steps(target, is_empty):
                sources = arguments[1:]
                if doubt == _ONLY_AS_USER and fresh and not fresh.intersection(sources):
                    continue
                slip -= _CALLED_FOR * (bool(fresh.intersection(sources)) * is_wasted or is_empty * is_starved)
                yield (name, arguments, slip + doubt + 0.3 * place), count

    def edit(self, step: Step, count: str) -> SmallEdit:
        name, arguments, slip = step
        text = f"{api.namespace_of(self._program)}{name}({', '.join(arguments)}, {count});"
        slip += self._context.priors.of_names(self._point, arguments[0], " ".join(arguments))
        lines = [text, *self._barrier] if self._after else [*self._barrier, text]
        return inserting(self.at, self._after is None, lines, slip, "missing-step")

    @cached_property
    def _barrier(self) -> list[str]:
        return vector_barrier(self._program, self.at)

    def _shows(self, kind: str, statement: Node | None) -> bool:
        places = [place for hazard in self._context.situation.hazards(kind) for place in hazard.site.frames]
        return statement is not None and any(map(statement.spans, places))

    def _targets(self) -> Iterator[tuple[str, bool, float]]:
        """What was just written or is about to be read, whether it holds nothing yet, and how far-fetched it is."""
        later = self._context.vectors.get(self._after) if self._after else None
        written = self._written or (_acquired(self._context, self._before) if self._before else [])
        read = later.sources if later else self._read_within(self._after) if self._after else []
        for tensor in {tensor.text: tensor for tensor in (*written, *read)}.values():
            if tensor.text not in self._types:
                continue
            is_read, is_written = (tensor.text in [other.text for other in group] for group in (read, written))
            is_empty = self._is_empty(self._program.base_of(tensor))
            doubt = 0.0 if is_read and (is_written or is_empty) else 0.1 if is_read else 0.2
            yield (
                tensor.text,
                is_empty,
                doubt + _ON_AN_INPUT * (not is_written and _is_input(self._program.base_of(tensor))),
            )
        # What was just written may be meant for a result that is being built up.
        near = {tensor.text for tensor in (*written, *read)}
        built = (v.tensors[0].text for v in self._vectors if v.call.node.start < self._point.start)
        yield from ((text, False, _ONLY_AS_USER) for text in dict.fromkeys(built) if text in self._types.keys() - near)
        unfilled = (v for v in self._scope.variables if v.name in self._types.keys() - near and self._is_empty(v))
        yield from ((variable.name, True, _ONLY_AS_USER) for variable in unfilled if written)

    def _read_within(self, statement: Node) -> list[Node]:
        """Of a loop or a helper's call."""
        inner = [
            t for v in self._vectors if statement.contains(v.call.node) for t in v.sources if self._scope.can_use(t)
        ]
        uses = [use for use, used in self._program.uses(statement) if used in self._scope.variables]
        return inner or [use for use in uses if self._program.category_of(use) == "local"]

    def _is_empty(self, variable: Variable | None) -> bool:
        """It comes straight from a buffer, and no earlier call of the function is given it to write."""
        if variable is None or variable.is_parameter or _is_input(variable):
            return False
        function = self._program.function_of(self.at)
        calls = [call for call in (function.node.calls() if function else []) if call.node.start < self._point.start]
        return not any(
            call.arguments and self._program.base_of(call.arguments[0]) is variable and call.name != "EnQue"
            for call in calls
        )

    def _steps(self, target: str, is_empty: bool) -> Iterator[Step]:
        element = self._types[target] or "float"
        others = [name for name in self._types if name != target][:_MOST_TENSORS]
        alike = [name for name in others if self._types[name] == self._types[target]]
        fresh = 2.7 if is_empty else 3.9
        is_before_a_loop = self.at.kind in LOOPS
        yield "Duplicate", (target, as_element("0.0f", element)), 2.5 if is_empty or is_before_a_loop else 3.3
        if is_empty and element == "float":
            yield from (("Duplicate", (target, f"{sign}3.4028235e38f"), 2.7) for sign in ("-", ""))
        for other in (other for other in others if other not in alike):
            mode = "CAST_NONE" if element == "float" and "int" not in (self._types[other] or "") else "CAST_RINT"
            yield "Cast", (target, other, f"{api.namespace_of(self._program)}RoundMode::{mode}"), fresh - 0.3
        if "int8" in element or "bfloat" in element:
            return
        values = [*self._scope.reals, *self._scope.numbers, "1.0f", "-1.0f", "0.0f"]
        values += [form.format(name) for name in self._scope.reals for form in ("-{}", "1.0f / {}")]
        if "int" in element:
            values = [*self._scope.integers[:_MOST_TENSORS], "4", "2", "1", "-1", "0"]
        scalars = [value if "int32" in element and value.isdigit() else as_element(value, element) for value in values]
        yield from (("Duplicate", (target, scalar), fresh + 0.2) for scalar in scalars)
        for source, slip in [(target, 2.9)] * (not is_empty) + [(other, fresh) for other in alike]:
            yield from ((name, (target, source), slip) for name in _UNARY)
            yield from ((name, (target, source, scalar), slip + 0.1) for name in api.WITH_SCALAR for scalar in scalars)
        operands = [target] * (not is_empty) + alike
        for (at, first), (other_at, second) in product(enumerate(operands), repeat=2):
            slip = 3.0 if target in (first, second) else fresh + 0.1
            names = [n for n in api.BINARY if (at <= other_at if n in _COMMUTING else at != other_at)]
            yield from ((name, (target, first, second), slip) for name in names)
            if first != second and target != first:
                yield from ((name, (target, first, second), fresh + 0.2) for name in ("ReduceSum", "ReduceMax"))
