"""Mutations that add a vector call."""

import heapq
from collections.abc import Iterator
from functools import cached_property
from itertools import product
from typing import NamedTuple

from ....core.kinds.arithmetic import MISSING_STEP
from ....core.kinds.kind import HazardKind
from ....core.kinds.memory import OVERWRITTEN_RESULT, POISON_IN_OUTPUT
from ....instrument.ascendc import api
from ....instrument.cpp.flow import LOOPS
from ....instrument.cpp.symbols import Variable
from ....instrument.cpp.syntax import Call, Node
from ..writing import as_element, vector_barrier
from .calls import COMMON_UNARY
from .context import MutationContext
from .mutation import Mutation, inserting
from .order import sort_key
from .rules import MutationRule

# No evidence can point at a step that is not there, so no gap is further from it than a computation of wrong values.
FARTHEST_GAP = 18

_COMMUTING = ("Add", "Mul", "Max", "Min")
_LARGEST_FLOAT = "3.4028235e38f"
# A kernel of some hundred lines has room for a million calls. These bound the operands, and what is worked out.
_MOST_OPERANDS, _MOST_INDICES, _MOST_COUNTS = 8, 2, 2
_MOST_KEPT = 40_000

# Penalties for what the step does to its target. A rule's tier is for a step that works in place.
_FILLS_AN_EMPTY_TENSOR = -5
_OVERWRITES = 30
# Penalties for the target. The likeliest was just written, or is empty, and is about to be read.
_ONLY_READ_NEXT = 3
_ONLY_JUST_WRITTEN = 6
_NOT_BESIDE_THE_GAP = 8
_CHANGES_AN_INPUT = 9
_ANOTHER_COUNT = 9  # than that of the nearest call
# A bonus: the step uses a result that the run wasted, or fills a tensor that the run read unset.
_CALLED_FOR = -20


class _Target(NamedTuple):
    """A tensor that the missing step may write."""

    text: str
    is_empty: bool
    penalty: int
    # It is neither written before the gap nor read after it, so a step on it must use what was just written.
    is_remote: bool = False


class _Step(NamedTuple):
    """A vector call without its target and its count."""

    rule: MutationRule
    name: str
    sources: tuple[str, ...]
    penalty: int = 0


class _StepOption(NamedTuple):
    """A whole call in its gap, with its place in the order."""

    gap: "_StepGap"
    name: str
    operands: tuple[str, ...]
    elements: str
    rule: MutationRule
    rarity: int
    distance: int


def mutations(context: MutationContext) -> Iterator[Mutation]:
    options = (option for gap in _gaps(context) for option in gap.options())
    for option in heapq.nsmallest(_MOST_KEPT, options, key=sort_key):
        yield option.gap.mutation(option)


def _gaps(context: MutationContext) -> Iterator["_StepGap"]:
    for before, after, beside in context.gaps():
        is_before_a_read = after is not None and any(_reads_a_tensor(context, call) for call in after.calls())
        if is_before_a_read or (before is not None and _may_need_a_step(context, before, after)):
            yield _StepGap(context, before, after, beside)


def _may_need_a_step(context: MutationContext, statement: Node, following: Node | None) -> bool:
    """Tells whether it writes a tensor, takes a value from one, or acquires one just before its block ends."""
    if _written_by(context, statement) or (statement.kind == "declaration" and "GetValue" in statement.text):
        return True
    is_last = following is None or following.kind == "return_statement"
    return is_last and bool(_acquired_by(context, statement))


def _reads_a_tensor(context: MutationContext, call: Call) -> bool:
    if call.name in api.VECTOR or call.name == "GetValue":
        return True
    is_helper = bool(context.program.callees(call.name, call.node))
    return is_helper and any(context.program.category_of(argument) == "local" for argument in call.arguments)


def _acquired_by(context: MutationContext, statement: Node) -> list[Node]:
    """Returns the tensor variable that a statement takes from a buffer, if it takes one."""
    calls = statement.calls()
    if not calls or calls[0].name not in ("Get", "AllocTensor", "DeQue"):
        return []
    holder = calls[0].node.parent
    if holder is None or holder.statement is not statement:
        return []
    name = holder.get("left") or holder.get("declarator")
    return [name] if name and context.program.category_of(name) == "local" else []


def _written_by(context: MutationContext, statement: Node) -> list[Node]:
    """Returns the tensor that a statement writes, if any. A helper is taken to write its first argument."""
    if statement in context.vectors:
        return context.vectors[statement].tensors[:1]
    if not api.called_by(statement):
        return []
    call = statement.calls()[0]
    if not context.program.callees(call.name, call.node):
        return []
    return [node for node in call.arguments[:1] if context.program.category_of(node) == "local"]


def _is_input(variable: Variable | None) -> bool:
    return variable is not None and any("DeQue" in value.text for value in variable.values)


class _StepGap:
    """A place between two statements where a vector call may be missing."""

    def __init__(self, context: MutationContext, before: Node | None, after: Node | None, beside: Node) -> None:
        self._context, self._program = context, context.program
        self._before, self._after, self._beside = before, after, beside
        self._point = after or Node(beside.file, "gap", beside.end, beside.end, beside.parent)
        self._scope = context.scope(self._point)
        self._function = context.program.function_of(beside)
        self._written = _written_by(context, before) if before else []

    def options(self) -> Iterator[_StepOption]:
        distance = self._context.suspicion.distance(self._beside)
        if distance is None:
            return
        distance = min(distance, FARTHEST_GAP)
        just_written = {tensor.text for tensor in self._written}
        is_wasted = self._shows(OVERWRITTEN_RESULT, self._before)
        is_starved = self._shows(POISON_IN_OUTPUT, self._after)
        for target, (place, count) in product(self._targets(), enumerate(self._counts())):
            for step in self._steps(target):
                uses_the_result = not just_written.isdisjoint(step.sources)
                if target.is_remote and just_written and not uses_the_result:
                    continue
                rarity = step.rule.tier + step.penalty + target.penalty + _ANOTHER_COUNT * place
                if (is_wasted and uses_the_result) or (is_starved and target.is_empty):
                    rarity += _CALLED_FOR
                yield _StepOption(self, step.name, (target.text, *step.sources), count, step.rule, rarity, distance)

    def mutation(self, option: _StepOption) -> Mutation:
        line = f"{api.namespace_of(self._program)}{option.name}({', '.join(option.operands)}, {option.elements});"
        lines = [line, *self._barrier] if self._after else [*self._barrier, line]
        names = self._context.priors.of_names(self._point, option.operands[0], " ".join(option.operands))
        penalty = option.rarity - option.rule.tier + names
        return inserting(option.rule, self._beside, lines, is_after=not self._after, kind=MISSING_STEP, penalty=penalty)

    @cached_property
    def _barrier(self) -> list[str]:
        return vector_barrier(self._program, self._beside)

    @cached_property
    def _own_vectors(self) -> list[api.VectorCall]:
        """The vector calls of the gap's function, in the order of the source."""
        if self._function is None:
            return []
        body = self._function.node
        return [vector for statement, vector in self._context.vectors.items() if body.contains(statement)]

    @cached_property
    def _vectors(self) -> list[api.VectorCall]:
        """The same, the nearest first. Of two that are as near, the earlier comes first."""
        line = self._beside.location.line
        return sorted(self._own_vectors, key=lambda vector: abs(vector.call.node.location.line - line))

    @cached_property
    def _types(self) -> dict[str, str | None]:
        """The element type of each tensor that can be named here, the nearest first."""
        program = self._program
        mentioned = [tensor for vector in self._vectors for tensor in vector.tensors if self._scope.can_use(tensor)]
        types = {tensor.text: api.element_type(program, tensor) for tensor in mentioned}
        for variable in self._scope.variables:
            if program.category(variable) == "local":
                types.setdefault(variable.name, api.element_type_of(program, variable))
        # Rows of several tensors are often taken at one index.
        indices = sorted({index.text for tensor in mentioned if (index := api.index_of(tensor))})
        rows = [tensor for vector in self._own_vectors for tensor in vector.tensors if api.index_of(tensor)]
        by_name = {row.stripped()["argument"].text: row for row in rows}
        for (name, row), index in product(by_name.items(), indices[:_MOST_INDICES]):
            types.setdefault(f"{name}[{index}]", api.element_type(program, row))
        return types

    def _counts(self) -> list[str]:
        """Returns those of the nearest calls, or else of any call, or else the integers that helpers are given."""
        own = [vector.count.text for vector in self._vectors if vector.count and self._scope.can_use(vector.count)]
        anywhere = [vector.count.text for vector in self._context.vectors.values() if vector.count]
        given = [argument.text for call in (self._after.calls() if self._after else []) for argument in call.arguments]
        integers = sorted(self._scope.integers, key=lambda name: name not in given)
        counts = own or [name for name in anywhere if name in integers] or integers
        return list(dict.fromkeys(counts))[:_MOST_COUNTS]

    def _shows(self, kind: HazardKind, statement: Node | None) -> bool:
        places = [place for hazard in self._context.situation.hazards(kind) for place in hazard.site.frames]
        return statement is not None and any(map(statement.spans, places))

    def _targets(self) -> Iterator[_Target]:
        written = self._written
        if self._before and not written:
            written = _acquired_by(self._context, self._before)
        read = self._read_next()
        near = {tensor.text: tensor for tensor in (*written, *read)}
        for text, tensor in near.items():
            if text in self._types:
                is_read = any(other.text == text for other in read)
                is_written = any(other.text == text for other in written)
                yield self._near_target(tensor, is_read=is_read, is_written=is_written)
        # What was just written may be meant for a result that is being built up, or for one that is still empty.
        remote = self._types.keys() - near.keys()
        earlier = (vector for vector in self._vectors if vector.call.node.start < self._point.start)
        for text in dict.fromkeys(vector.tensors[0].text for vector in earlier):
            if text in remote:
                yield _Target(text, is_empty=False, penalty=_NOT_BESIDE_THE_GAP, is_remote=True)
        if written:
            for variable in self._scope.variables:
                if variable.name in remote and self._is_empty(variable):
                    yield _Target(variable.name, is_empty=True, penalty=_NOT_BESIDE_THE_GAP, is_remote=True)

    def _near_target(self, tensor: Node, *, is_read: bool, is_written: bool) -> _Target:
        variable = self._program.base_of(tensor)
        is_empty = self._is_empty(variable)
        if not is_read:
            penalty = _ONLY_JUST_WRITTEN
        elif is_written or is_empty:
            penalty = 0
        else:
            penalty = _ONLY_READ_NEXT
        if _is_input(variable) and not is_written:
            penalty += _CHANGES_AN_INPUT
        return _Target(tensor.text, is_empty, penalty)

    def _read_next(self) -> list[Node]:
        """Returns the tensors that the next statement reads, which may be a loop or a helper's call."""
        statement, scope = self._after, self._scope
        if statement is None:
            return []
        if statement in self._context.vectors:
            return self._context.vectors[statement].sources
        inner = [vector for vector in self._vectors if statement.contains(vector.call.node)]
        if sources := [tensor for vector in inner for tensor in vector.sources if scope.can_use(tensor)]:
            return sources
        uses = [use for use, variable in self._program.uses(statement) if variable in scope.variables]
        return [use for use in uses if self._program.category_of(use) == "local"]

    def _is_empty(self, variable: Variable | None) -> bool:
        """Tells whether it comes straight from a buffer, and no earlier call of the function is given it to write."""
        if variable is None or variable.is_parameter or _is_input(variable):
            return False
        calls = self._function.node.calls() if self._function else []
        earlier = [call for call in calls if call.node.start < self._point.start and call.name != "EnQue"]
        return not any(call.arguments and self._program.base_of(call.arguments[0]) is variable for call in earlier)

    def _steps(self, target: _Target) -> Iterator[_Step]:
        element = self._types[target.text] or "float"
        others = [name for name in self._types if name != target.text][:_MOST_OPERANDS]
        alike = [name for name in others if self._types[name] == self._types[target.text]]
        overwriting = 0 if target.is_empty else _OVERWRITES
        # A sum is zeroed before its loop, whatever the tensor held.
        zeroing = 0 if self._beside.kind in LOOPS else overwriting
        zero = "0" if element == "int32_t" else as_element("0.0f", element)
        yield _Step(MutationRule.MISSING_ZEROING, "Duplicate", (zero,), zeroing)
        if target.is_empty and element == "float":
            yield _Step(MutationRule.MISSING_EXTREME_FILL, "Duplicate", (f"-{_LARGEST_FLOAT}",))
            yield _Step(MutationRule.MISSING_EXTREME_FILL, "Duplicate", (_LARGEST_FLOAT,))
        for other in others:
            if other not in alike:
                is_exact = element == "float" and "int" not in (self._types[other] or "")
                mode = f"{api.namespace_of(self._program)}RoundMode::{'CAST_NONE' if is_exact else 'CAST_RINT'}"
                yield _Step(MutationRule.MISSING_CAST, "Cast", (other, mode), overwriting)
        if "int8" in element or "bfloat" in element:
            return  # the vector unit does no arithmetic in these
        operands = alike if target.is_empty else [target.text, *alike]
        penalty = _FILLS_AN_EMPTY_TENSOR if target.is_empty else _OVERWRITES
        yield from _arithmetic(target.text, operands, self._scalars(element), penalty)

    def _scalars(self, element: str) -> list[str]:
        scope = self._scope
        if "int" in element:
            values = [*scope.integers[:_MOST_OPERANDS], "4", "2", "1", "-1", "0"]
        else:
            values = [*scope.reals, *scope.numbers, "1.0f", "-1.0f", "0.0f"]
            values += [text for name in scope.reals for text in (f"-{name}", f"1.0f / {name}")]
        return [value if "int32" in element and value.isdigit() else as_element(value, element) for value in values]


def _arithmetic(target: str, operands: list[str], scalars: list[str], overwriting: int) -> Iterator[_Step]:
    """Yields the steps that compute the target. Those that do not read it get the penalty `overwriting`."""
    for scalar in scalars:
        yield _Step(MutationRule.MISSING_FILL, "Duplicate", (scalar,), overwriting)
    for source in operands:
        penalty = 0 if source == target else overwriting
        for name in COMMON_UNARY:
            yield _Step(MutationRule.MISSING_UNARY_STEP, name, (source,), penalty)
        for name, scalar in product(api.WITH_SCALAR, scalars):
            yield _Step(MutationRule.MISSING_SCALAR_STEP, name, (source, scalar), penalty)
    for (at, first), (other_at, second) in product(enumerate(operands), repeat=2):
        penalty = 0 if target in (first, second) else overwriting
        for name in api.BINARY:
            is_new = at <= other_at if name in _COMMUTING else at != other_at
            if is_new:
                yield _Step(MutationRule.MISSING_BINARY_STEP, name, (first, second), penalty)
        if first not in (second, target):
            for name in ("ReduceSum", "ReduceMax"):
                yield _Step(MutationRule.MISSING_REDUCTION, name, (first, second), overwriting)
