"""Experiment B: a full barrier between the stages; then the fewest that do, and the event that each stands for.

PIPE_ALL is an experiment, never the fix.
"""

from dataclasses import dataclass
from itertools import product

from ...core.errors import BuildError
from ...core.evidence import Evidence, Experiment, NeededEvent
from ...core.shrinking import minimal_set
from ...core.trace import Hazard
from ...core.trial import Backend, Conditions, Trial
from ...core.wording import counted
from ...instrument.ascendc import api
from ...instrument.cpp.program import Program
from ...instrument.cpp.syntax import Node
from ...instrument.rewrite.edits import apply
from ...instrument.rewrite.events import barrier_for, beside, event_lines

_BARRIER = "AscendC::PipeBarrier<PIPE_ALL>();"
_PIPES = ("MTE2", "V", "MTE3")
_CHOICE_BITS = 30
_MOST_NAMED = 3


@dataclass(frozen=True)
class _Gap:
    """A place between stages."""

    statement: Node
    is_after: bool

    def __str__(self) -> str:
        return f"{'after' if self.is_after else 'before'} {self.statement.location.short}"


class _Runner:
    def __init__(self, backend: Backend, program: Program, evidence: Evidence, gaps: list[_Gap]) -> None:
        self._backend, self._program, self._case = backend, program, evidence.case
        # On the emulator one build serves every subset.
        self._bits = {gap: 1 << bit for bit, gap in enumerate(gaps)} if backend.is_emulated else {}

    def with_barriers(self, gaps: list[_Gap]) -> bool:
        if not 0 < len(self._bits) <= _CHOICE_BITS:
            return self.with_lines({gap: [_BARRIER] for gap in gaps})
        switched = {gap: [f"if (ascend_emu::choice & {bit}) {{ {_BARRIER} }}"] for gap, bit in self._bits.items()}
        return self.with_lines(switched, sum(self._bits[gap] for gap in gaps))

    def with_lines(self, lines: dict[_Gap, list[str]], choice: int = 0) -> bool:
        edits = beside([(text, gap.statement, gap.is_after) for gap, text in lines.items()])
        sources = apply(self._program.sources, edits)
        return self._backend.replay(sources, self._case, [Trial(Conditions(choice=choice))])[0].passed


def full_barriers(backend: Backend, program: Program, evidence: Evidence) -> Experiment:
    """With automatic events, every pair of instructions that can race has a copy on one side."""
    automatic = all(launch.auto_sync for launch in evidence.baseline.launches)
    fenced, what = (api.COPIES, "copy") if automatic else ((*api.COPIES, *api.VECTOR), "copy and vector call")
    races = [h for h in evidence.baseline.hazards if h.kind == "pipe-race" and (h.is_error or h.is_predicted)]
    gaps = _gaps(program, fenced, races)
    if not gaps:
        return Experiment("sync", "not-applicable", "The kernel has no copy to put barriers around.")
    runner, change = _Runner(backend, program, evidence, gaps), f"PIPE_ALL around every {what}"
    try:
        if not runner.with_barriers(gaps):
            conclusion = f"It fails with {change} too."
            return Experiment("sync", "still-fails", conclusion, change, ruled_out="a missing event within a core")
        conclusion = f"It passes with {change}."
        if not evidence.baseline.passed:
            conclusion += f" {_narrowed(runner, program, evidence, gaps, races, automatic)}"
    except BuildError:
        return Experiment("sync", "not-applicable", "The kernel does not compile with barriers around its copies.")
    return Experiment("sync", "passes", conclusion, change, ruled_out="the formula, the offsets and the lengths")


def _gaps(program: Program, fenced: tuple[str, ...], races: list[Hazard]) -> list[_Gap]:
    """The likeliest first: those just before an instruction that is known or thought to overtake another."""
    statements = list(dict.fromkeys(call.node.statement for call in program.kernel_calls if call.name in fenced))
    gaps = [_Gap(statement, False) for statement in statements]
    for statement in statements:
        siblings = statement.parent.children if statement.parent and statement.in_block else []
        following = next((other for other in siblings if other.start > statement.start), None)
        gaps += [_Gap(statement, True)] * (following not in statements)

    def distance(gap: _Gap) -> float:
        place = gap.statement.location
        later = [h.site.location for h in races if h.site.location and h.site.location.file == place.file]
        lines = [overtaker.line - place.line - 0.5 * gap.is_after for overtaker in later]
        return min((count for count in lines if count >= 0), default=float("inf"))

    return sorted(gaps, key=distance)


def _narrowed(
    runner: _Runner, program: Program, evidence: Evidence, gaps: list[_Gap], races: list[Hazard], automatic: bool
) -> str:
    kept = gaps[:1] if races and runner.with_barriers(gaps[:1]) else minimal_set(gaps, runner.with_barriers)
    kept.sort(key=lambda gap: gap.statement.location)
    text = f"Of {counted(len(gaps), 'barrier')}, it needs only {' and '.join(f'the one {gap}' for gap in kept)}."
    if len(kept) > _MOST_NAMED:
        return f"It needs {len(kept)} of the {len(gaps)} barriers, the first {kept[0]}."
    pipes = _PIPES if automatic else (*_PIPES, "S")
    known = [f"{race.facts['from']}_{race.facts['to']}" for race in races]
    pairs = sorted(product(pipes, pipes), key=lambda pair: pair[0] == pair[1])
    events = list(dict.fromkeys([*known, *(f"{one}_{other}" for one, other in pairs if (one, other) != ("S", "S"))]))
    lines, names, found = {gap: [_BARRIER] for gap in kept}, [], []
    for gap in kept:
        # A barrier may stand for two events at once, such as one for the input's buffer and one for the output's.
        options = [[event] for event in events]
        options.insert(len(set(known)), list(dict.fromkeys(known)))
        for option in (option for at, option in enumerate(options) if option and option not in options[:at]):
            trial = [line for event in option for line in event_lines(program, event, gap.statement, names)]
            if runner.with_lines(lines | {gap: trial}):
                lines[gap] = trial
                found += [NeededEvent(event, gap.statement.location, gap.is_after) for event in option]
                break
        else:
            return f"{text} No single event does in its place."
    evidence.needed_events = found
    named = " and ".join(barrier_for(need.event) or f"the event {need.event}" for need in found)
    return f"{text} What belongs there is {named}, with which it passes too."
