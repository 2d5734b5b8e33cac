"""Phase 2: runs every rule, ranks the suspects, and fills in the checklist."""

import importlib
import pkgutil
import re
from collections.abc import Callable, Hashable, Iterator, Sequence, Set
from dataclasses import KW_ONLY, dataclass, field, replace
from functools import cache
from textwrap import indent
from types import ModuleType
from typing import Literal, NamedTuple

from ...core.case import Case
from ...core.finding import Finding, Location
from ...core.kinds.ordering import MISSING_SYNC
from ...core.language import translated_document
from ...core.messages import NOTHING, Message, listed, say
from ...core.signature import Mark
from ...core.trial import Outcome
from ...instrument.cpp.program import Program
from ...instrument.cpp.syntax import MisreadSource, Node
from . import rules
from .formula.terms import show
from .rule import LAYERS, Match, Rule
from .runs.traced import TracedRun
from .runs.view import Unchecked
from .subject import ReviewSubject

# What a run adds to a rule's likelihood, which is out of 10. A mark of the error fits many lines, and so counts for
# half as much as a finding on the same line.
_SIGNATURE_BONUS, _SAME_LINE_BONUS = 3, 6
# Scores are whole numbers, so this puts an effect just behind its cause.
_JUST_BEHIND = 0.5
_MOST_LINES_LISTED = 5
_MOST_FILES_LISTED = 3
_SILENCER = re.compile(r"ascend-precision:\s*ignore\[([^\]]*)\]")

State = Literal["clear", "suspect", "dismissed", "not-checked"]


@dataclass(frozen=True)
class ChecklistItem:
    """How one rule came out."""

    rule: str
    layer: str
    item: Message
    state: State
    reason: Message = NOTHING  # why it was not checked


@dataclass
class ReviewResult:
    """What the review found."""

    findings: list[Finding] = field(default_factory=list)  # likeliest first, and notes last
    checklist: list[ChecklistItem] = field(default_factory=list)
    formulas: dict[str, str] = field(default_factory=dict)  # by where each comes from
    notes: list[Message] = field(default_factory=list)
    repeats: list[Finding] = field(default_factory=list)  # read off the trace, and among the run's own findings too

    @property
    def suspects(self) -> list[Finding]:
        return [finding for finding in self.findings if finding.severity != "note"]

    @property
    def new_suspects(self) -> list[Finding]:
        """Those that add to the run's own findings. A hazard must not count twice towards the rank of its line."""
        return [finding for finding in self.suspects if finding not in self.repeats]


@dataclass(frozen=True)
class Observed:
    """What a failing run showed."""

    signature: Set[Mark]
    findings: Sequence[Finding]
    finished: bool = True  # a run that was cut short rules nothing out
    _: KW_ONLY
    run: Outcome | None = None  # with its trace; None on a backend that traces nothing
    case: Case | None = None


class _Applied(NamedTuple):
    matches: list[Match]
    reason: Message  # why the rule could not finish, if it could not
    is_from_trace: bool = False


class _Scored(NamedTuple):
    score: int  # 0 if the run rules the suspect out
    finding: Finding


@cache
def rule_modules() -> dict[str, ModuleType]:
    """Returns the module of each rule by the rule's name, in the checklist's order."""
    names = [module.name for module in pkgutil.iter_modules(rules.__path__)]
    modules = {name.replace("_", "-"): importlib.import_module(f"{rules.__name__}.{name}") for name in names}
    return dict(sorted(modules.items(), key=lambda entry: LAYERS.index(entry[1].RULE.layer)))


def _rule_named(name: str) -> Rule:
    return rule_modules()[name].RULE


def explain(name: str) -> str:
    """Returns a rule's page of the manual: its name, its docstring and its example, with blank lines between."""
    example = _rule_named(name).example
    description = translated_document((rule_modules()[name].__doc__ or "").strip())
    mistake, look_alike = indent(example.mistake, "    "), indent(example.look_alike, "    ")
    parts = [name, description, str(say("Flagged:")), mistake, str(say("Not flagged:")), look_alike]
    return "\n\n".join(parts) + "\n"


def review(subject: ReviewSubject, observed: Observed | None = None) -> ReviewResult:
    """Applies every rule. A match is a suspect and never a verdict, so no finding is an error."""
    result = ReviewResult(notes=_unparsed(subject.program))
    trace = None
    if observed and observed.run and observed.case:
        trace = TracedRun(subject.program, observed.run, observed.case)
    all_scored: list[_Scored] = []
    for name in rule_modules():
        rule = _rule_named(name)
        applied, scored = _apply(rule, subject, trace), []
        for match in applied.matches:
            if name in _silenced(match.node):
                place = match.node.location.short
                result.notes.append(say("{rule} is silenced at {place}.", rule=name, place=place))
                continue
            scored.append(_score(name, match, observed))
            if observed and applied.is_from_trace and _is_reported(scored[-1].finding, observed):
                result.repeats.append(scored[-1].finding)
        result.checklist.append(_checklist_item(name, scored, applied.reason))
        all_scored += scored
    result.findings = _in_order(all_scored)
    result.formulas = _formulas(subject)
    return result


def refused_on_device(subject: ReviewSubject) -> list[Finding]:
    """Returns what the device compiler would refuse, which a pass on the emulator must not hide."""
    name = "refused-on-device"
    matches = _apply(_rule_named(name), subject, None).matches
    return [_finding(name, match) for match in matches if name not in _silenced(match.node)]


def _apply(rule: Rule, subject: ReviewSubject, trace: TracedRun | None) -> _Applied:
    """Reads the source first, since a match there can name a cause where a trace shows only the effect."""
    from_source = _collect(lambda: rule.check(subject))
    check_trace = rule.check_trace
    if from_source.matches or trace is None or check_trace is None:
        return from_source
    matches, reason, _ = _collect(lambda: check_trace(subject, trace))
    if not from_source.reason:
        reason = NOTHING
    elif not trace.is_whole:
        reason = say("the failing run was cut short")
    return _Applied(matches, reason, is_from_trace=True)


def _collect(check: Callable[[], Iterator[Match]]) -> _Applied:
    """Runs a check, and keeps the first match of each topic and on each line."""
    by_line: dict[Location, Match] = {}
    topics: set[Hashable] = set()
    reason = NOTHING
    try:
        for match in check():
            if match.topic is None or match.topic not in topics:
                topics.add(match.topic)
                by_line.setdefault(match.node.location, match)
    except Unchecked as unchecked:
        reason = unchecked.reason
    except MisreadSource:
        reason = say("the source has a form that the parser misreads")
    except RecursionError:
        reason = say("the source nests too deeply")
    return _Applied(list(by_line.values()), reason)


def _finding(name: str, match: Match) -> Finding:
    rule = _rule_named(name)
    return Finding(rule.kind, rule.severity, match.node.location, match.message, related=match.related, rule=name)


def _score(name: str, match: Match, observed: Observed | None) -> _Scored:
    rule, finding = _rule_named(name), _finding(name, match)
    if observed is None:
        return _Scored(rule.likelihood, finding)
    shown = {*observed.signature, *(other.kind for other in observed.findings)}
    if rule.shows_as and observed.finished and shown.isdisjoint(rule.shows_as):
        evidence = (say("The failing run shows no sign of this."),)
        return _Scored(0, replace(finding, severity="note", evidence=evidence))
    # With no race among its findings, a traced run has failed in program order, where no event is needed.
    if rule.kind is MISSING_SYNC and observed.run and MISSING_SYNC not in shown:
        evidence = (say("The case fails in program order too, so this is not why."),)
        return _Scored(0, replace(finding, severity="note", evidence=evidence))
    score = rule.likelihood
    if not observed.signature.isdisjoint(rule.signatures):
        score += _SIGNATURE_BONUS
    if agreeing := _on_same_line(finding, observed):
        score += _SAME_LINE_BONUS
        finding = replace(finding, evidence=(say("The run agrees: {finding}", finding=agreeing.message),))
    return _Scored(score, finding)


def _places(finding: Finding) -> set[Location]:
    return {finding.location, *(entry.location for entry in finding.related)}


def _on_same_line(finding: Finding, observed: Observed) -> Finding | None:
    """Returns the first of the run's findings that names one of this one's lines."""
    return next((other for other in observed.findings if _places(finding) & _places(other)), None)


def _is_reported(finding: Finding, observed: Observed) -> bool:
    """Tells whether the run's own findings already have one of this kind, or on these lines."""
    return bool(_on_same_line(finding, observed)) or any(other.kind is finding.kind for other in observed.findings)


def _checklist_item(name: str, scored: list[_Scored], reason: Message) -> ChecklistItem:
    rule = _rule_named(name)
    if reason and not scored:
        return ChecklistItem(name, rule.layer, rule.item, "not-checked", reason)
    state: State = "clear"
    if scored:
        state = "suspect" if any(entry.score > 0 for entry in scored) else "dismissed"
    return ChecklistItem(name, rule.layer, rule.item, state)


def _in_order(scored: list[_Scored]) -> list[Finding]:
    scores = {entry.finding.rule: entry.score for entry in scored if entry.score}

    def rank(entry: _Scored) -> tuple[bool, float, Location]:
        assert entry.finding.rule is not None
        causes = [name for name in _rule_named(entry.finding.rule).yields_to if name in scores]
        score = min([entry.score, *(scores[name] - _JUST_BEHIND for name in causes)])
        return entry.finding.severity == "note", -score, entry.finding.location

    return [entry.finding for entry in sorted(scored, key=rank)]


def _formulas(subject: ReviewSubject) -> dict[str, str]:
    """Returns the kernel's formula, any other that it has for another type, and the stated ones."""
    formulas: dict[str, str] = {}
    for computed in subject.computed:
        text = show(computed.term)
        if text not in formulas.values():
            formulas[f"kernel ({computed.run.dtype})" if formulas else "kernel"] = text
    if formulas:
        for stated in subject.stated:
            formulas.setdefault(stated.origin, show(stated.term))
    return formulas


def _silenced(node: Node) -> set[str]:
    """Returns the rules that are named by a comment on the node's line, or alone on the line before."""
    file = node.file
    start = file.line_start(node.start)
    text = file.text[start : file.line_end(node.start)]
    before = file.text[file.line_start(start - 1) : start] if start else ""
    if before.lstrip().startswith(("//", "/*")):
        text = before + text
    return {name.strip() for names in _SILENCER.findall(text) for name in names.split(",")}


def _unparsed(program: Program) -> list[Message]:
    notes = []
    for file in (*program.host_files, *program.kernel_files):
        lines = list(dict.fromkeys(node.location.line for node in file.root.find("ERROR")))
        shown, more = listed(lines[:_MOST_LINES_LISTED]), len(lines) - _MOST_LINES_LISTED
        if more > 0:
            notes.append(
                say(
                    "{file}: part of line {lines} and {more} more could not be parsed. The rest was reviewed.",
                    file=file.path,
                    lines=shown,
                    more=more,
                )
            )
        elif lines:
            notes.append(
                say(
                    "{file}: part of line {lines} could not be parsed. The rest was reviewed.",
                    file=file.path,
                    lines=shown,
                )
            )
    if len(notes) > _MOST_FILES_LISTED + 1:
        others = say("The same holds for {count} more files.", count=len(notes) - _MOST_FILES_LISTED)
        return [*notes[:_MOST_FILES_LISTED], others]
    return notes
