"""Runs the failing case with watches in the kernel, to learn what ran and how its wrong elements were computed."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass

import numpy as np

from ...core.derivation import Derivation, KernelStep
from ...core.errors import BuildError
from ...core.evidence import Evidence
from ...core.finding import Location
from ...core.trial import Backend, Derive, Outcome, Trial
from ...instrument.ascendc import api
from ...instrument.cpp.flow import parameters_behind
from ...instrument.cpp.program import Program
from ...instrument.cpp.syntax import Call, Node
from ...instrument.rewrite.watches import Watched, operands_of, results_of, with_watches

# One value may be among a large tensor's by chance. This many seldom are.
_ELEMENTS, _RIGHT_ELEMENTS = 4, 2
# An element that is only within the tolerance may have the fault too. A right one is this much nearer.
_NEARER = 100


@dataclass(frozen=True)
class Trace:
    """A derivation, with the watched sources whose statements its numbers stand for."""

    program: Program
    derivation: Derivation
    watched: Watched

    def statement_of(self, step: KernelStep) -> Node | None:
        return None if step.statement is None else self.watched.statements[step.statement]

    def location_of(self, step: KernelStep) -> Location | None:
        statement = self.statement_of(step)
        return (step.site and step.site.location) or (statement.location if statement else None)

    def operand(self, statement: int, position: int) -> Node:
        """Returns a scalar that a watched statement reads."""
        return operands_of(self.program, self.watched.statements[statement])[position]

    def arrival_of(self, step: KernelStep) -> Node | None:
        """Returns the variable, for a step that is a scalar from outside the watched code."""
        if step.statement is None or step.arrives_as is None:
            return None
        return self.operand(step.statement, step.arrives_as)

    def call_of(self, step: KernelStep) -> Call | None:
        """Returns the step's call. Of several loads on one line, it is the one from the step's own parameter."""
        place = step.site and step.site.location
        calls = [
            call for call in self.program.kernel_calls if place and call.name == step.api and call.node.spans(place)
        ]
        if len(calls) > 1 and step.parameter is not None:
            loads = ((call, call.receiver) for call in calls if call.receiver)
            calls = [call for call, tensor in loads if step.parameter in parameters_behind(self.program, tensor)]
        return calls[0] if len(calls) == 1 else None

    def name_of(self, step: KernelStep) -> str | None:
        """Returns what the source calls the step's value."""
        return None if step.is_argument else next(self._names(step), None)

    def _names(self, step: KernelStep) -> Iterator[str]:
        if arrival := self.arrival_of(step):
            yield arrival.code
        if step.site and not self.call_of(step):
            return
        if (call := self.call_of(step)) and call.arguments:
            if step.api not in api.SCALAR:
                yield call.arguments[0].code
            else:
                yield call.arguments[-1].code if step.api == "SetValue" else call.node.code
        if statement := self.statement_of(step):
            results = results_of(self.program, statement)
            # A branch may assign several, and which of them this is cannot be told.
            yield from results if len(results) == 1 else ()

    def idle_lines(self) -> set[Location]:
        """Returns the lines of the statements that no core ran, and of the functions in which none did."""
        statements = self.watched.statements
        ran = [statements[number] for number in self.derivation.statements_run]
        if not ran:
            return set()
        entered = {statement.enclosing("function_definition") for statement in ran}
        functions = {statement.enclosing("function_definition") for statement in statements} - entered
        return _lines_of([*statements, *filter(None, functions)]) - _lines_of(ran)


def trace(backend: Backend, program: Program, evidence: Evidence, request: Derive | None = None) -> Trace | None:
    """Returns the trace of the failing case, by default for its first wrong elements.

    A kernel that watches break is traced without them.
    """
    trial = Trial(derive=request or _request(evidence))
    for watched in (with_watches(program), Watched(program.sources, [])):
        try:
            (outcome,) = backend.replay(watched.sources, evidence.case, [trial])
        except BuildError:
            continue
        # A run that stops early, and the case does not, would leave lines that ran looking idle.
        if outcome.derivation and outcome.fatal_kinds == evidence.baseline.fatal_kinds:
            return Trace(program, outcome.derivation, watched)
    return None


def _request(evidence: Evidence) -> Derive:
    """Asks for the first elements that one core stores wrong in program order, and for right ones near them."""
    outcome = evidence.in_program_order or evidence.baseline
    pair = outcome.compared(evidence.case.tolerance)
    if pair is None or evidence.stopped:
        return Derive((), core=0)
    actual, expected = pair.actual.ravel(), pair.expected.ravel()
    is_wrong, is_stored = pair.tolerance.mismatches(actual, expected), np.ones(len(actual), dtype=bool)
    core = None
    if (writes := outcome.writes()) and writes.transfers:
        is_stored = writes.writer >= 0
        cores = np.array([store.core for store in writes.transfers])[writes.writer]
        first = int(np.argmax(is_wrong & is_stored))
        is_wrong = is_wrong & is_stored & (cores == cores[first])
        if (core := only_core_of(outcome, first)) is not None:
            is_stored &= cores == core
    wrong = np.flatnonzero(is_wrong)[:_ELEMENTS]
    if not len(wrong):
        return Derive((), core=0)
    with np.errstate(all="ignore"):
        errors = np.abs(actual.astype(np.float64) / expected - 1)
    right = np.flatnonzero(is_stored & (errors <= np.nan_to_num(errors[wrong], nan=1).clip(max=1).min() / _NEARER))
    nearest = right[np.argsort(np.abs(right - wrong[0]), kind="stable")[:_RIGHT_ELEMENTS]]
    return Derive(tuple(map(int, wrong)), core, tuple(map(int, nearest)))


def only_core_of(outcome: Outcome, element: int) -> int | None:
    """Returns the core that stores an element, if no other can have a part in it."""
    writes = outcome.writes()
    if writes is None or writes.writer[element] < 0:
        return None
    # Cores can have a part in each other's elements only through what they write.
    if any(launch.is_mixed for launch in outcome.launches):
        return None
    written = {allocation for launch in outcome.launches for allocation in launch.written}
    if len(outcome.launches) == len(written) == 1 and next(writes.collisions(), None) is None:
        return writes.transfers[writes.writer[element]].core
    return None


def _lines_of(nodes: Iterable[Node]) -> set[Location]:
    return {line for node in nodes for line in node.lines}
