"""Runs the failing case with watches in the kernel, to learn what ran and how its wrong elements were computed."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from ...core.derivation import Derivation, KernelStep
from ...core.errors import BuildError
from ...core.evidence import Evidence
from ...core.finding import Location
from ...core.trial import Backend, Derive, Trial
from ...instrument.cpp.program import Program
from ...instrument.cpp.syntax import Node
from ...instrument.rewrite.watches import Watched, with_watches

# One value may be among a large tensor's by chance. This many seldom are.
_ELEMENTS = 4


@dataclass(frozen=True)
class Trace:
    """A derivation, with the statements that its numbers stand for."""

    program: Program
    derivation: Derivation
    statements: list[Node]

    def statement_of(self, step: KernelStep) -> Node | None:
        return None if step.statement is None else self.statements[step.statement]

    def location_of(self, step: KernelStep) -> Location | None:
        statement = self.statement_of(step)
        return (step.site and step.site.location) or (statement.location if statement else None)

    def idle_lines(self) -> set[Location]:
        """Returns the lines of the statements that no core ran, and of the functions in which none did."""
        ran = [self.statements[number] for number in self.derivation.statements_run]
        if not ran:
            return set()
        entered = {statement.enclosing("function_definition") for statement in ran}
        functions = {statement.enclosing("function_definition") for statement in self.statements} - entered
        return _lines_of([*self.statements, *filter(None, functions)]) - _lines_of(ran)


def trace(backend: Backend, program: Program, evidence: Evidence) -> Trace | None:
    """Returns the trace of the failing case. A kernel that watches break is traced without them."""
    trial = Trial(derive=_request(evidence))
    for watched in (with_watches(program), Watched(program.sources, [])):
        try:
            (outcome,) = backend.replay(watched.sources, evidence.case, [trial])
        except BuildError:
            continue
        # A run that stops early, and the case does not, would leave lines that ran looking idle.
        if outcome.derivation and outcome.fatal_kinds == evidence.baseline.fatal_kinds:
            return Trace(program, outcome.derivation, watched.statements)
    return None


def _request(evidence: Evidence) -> Derive:
    """Asks for the first elements that are stored wrong in program order, and that one core stores."""
    outcome = evidence.in_program_order or evidence.baseline
    pair = outcome.compared(evidence.case.tolerance)
    if pair is None or outcome.position is None or evidence.stopped:
        return Derive((), core=0)
    wrong = np.flatnonzero(pair.tolerance.mismatches(pair.actual.ravel(), pair.expected.ravel()))
    writes, core = outcome.writes(), None
    if writes and len(wrong := wrong[writes.writer[wrong] >= 0]):
        cores = np.array([store.core for store in writes.transfers])[writes.writer[wrong]]
        wrong = wrong[cores == cores[0]]
        written = {allocation for launch in outcome.launches for allocation in launch.written}
        # Cores can have a part in each other's elements only through what they write.
        if len(outcome.launches) == len(written) == 1 and next(writes.collisions(), None) is None:
            core = int(cores[0])
    return Derive(tuple(map(int, wrong[:_ELEMENTS])), core)


def _lines_of(nodes: Iterable[Node]) -> set[Location]:
    return {line for node in nodes for line in node.lines}
