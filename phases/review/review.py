"""Phase 2: runs every rule over the source, ranks the suspects, and fills in the checklist."""

import importlib
import pkgutil
import re
from collections.abc import Sequence, Set
from dataclasses import KW_ONLY, dataclass, field, replace
from functools import cache
from textwrap import indent
from types import ModuleType
from typing import Literal

from ...core.case import Case
from ...core.finding import Finding, Location
from ...core.trial import Outcome
from ...instrument.cpp.program import Program
from ...instrument.cpp.syntax import Node
from . import rules
from .formula.terms import show
from .rule import LAYERS, Match, Rule, Unchecked
from .subject import ReviewSubject

_SIGNATURE_BONUS, _SAME_LINE_BONUS = 3, 6
_SILENCER = re.compile(r"ascend-precision:\s*ignore\[([^\]]*)\]")
_MISREAD = (KeyError, IndexError, AttributeError, ValueError, TypeError, RecursionError)


@dataclass(frozen=True)
class ChecklistItem:
    rule: str
    layer: str
    item: str
    state: Literal["clear", "suspect", "dismissed", "not-checked"]
    reason: str = ""


@dataclass
class ReviewResult:
    findings: list[Finding] = field(default_factory=list)  # likeliest first, and notes last
    checklist: list[ChecklistItem] = field(default_factory=list)
    formulas: dict[str, str] = field(default_factory=dict)  # by where each comes from
    notes: list[str] = field(default_factory=list)
    repeats: list[Finding] = field(default_factory=list)

    @property
    def suspects(self) -> list[Finding]:
        return [finding for finding in self.findings if finding.severity != "note"]

    @property
    def new_suspects(self) -> list[Finding]:
        """Those that are not just read off the trace at a place of which the run's own findings already tell."""
        return [finding for finding in self.suspects if finding not in self.repeats]


@dataclass(frozen=True)
class Observed:
    """What a failing run showed."""

    signature: Set[str]
    findings: Sequence[Finding]
    finished: bool = True  # a run that was cut short rules nothing out
    _: KW_ONLY
    run: Outcome | None = None  # with its trace; None on a backend that traces nothing
    case: Case | None = None


@cache
def rule_modules() -> dict[str, ModuleType]:
    names = [module.name for module in pkgutil.iter_modules(rules.__path__)]
    modules = {name.replace("_", "-"): importlib.import_module(f"{rules.__name__}.{name}") for name in names}
    return dict(sorted(modules.items(), key=lambda entry: LAYERS.index(entry[1].RULE.layer)))


def explain(name: str) -> str:
    module = rule_modules()[name]
    _, mistake, look_alike = module.RULE.example
    text = f"{name}\n\n{(module.__doc__ or '').strip()}\n\n"
    return text + f"Flagged:\n\n{indent(mistake, '    ')}\n\nNot flagged:\n\n{indent(look_alike, '    ')}\n"


def review(subject: ReviewSubject, observed: Observed | None = None) -> ReviewResult:
    """A match is a suspect and never a verdict, so no finding is an error."""
    result, ranked = ReviewResult(notes=_unparsed(subject.program)), []
    for name, module in rule_modules().items():
        rule: Rule = module.RULE
        matches, reason = _matches(rule, subject)
        kept = [match for match in matches if name not in _silenced(match.node)]
        judged = [_judge(name, rule, match, observed) for match in kept]
        ranked += judged
        state = "not-checked" if reason else "clear"
        if judged:
            state = "suspect" if any(score > 0 for score, _ in judged) else "dismissed"
        result.checklist.append(
            ChecklistItem(name, rule.layer, rule.item, state, reason if state == "not-checked" else "")
        )
        result.notes += [f"{name} is silenced at {m.node.location.short}." for m in matches if m not in kept]
    result.findings = _in_order(ranked)
    for computed in subject.computed:
        if (text := show(computed.term)) not in result.formulas.values():
            result.formulas["kernel" + f" ({computed.run.label.partition('[')[0]})" * bool(result.formulas)] = text
    for expected in subject.expected if subject.computed else ():
        result.formulas.setdefault(expected.source.split()[1].removesuffix("'s"), show(expected.term))
    return result


def refused_on_device(subject: ReviewSubject) -> list[Finding]:
    """What a pass on the emulator must not hide."""
    name = "refused-on-device"
    rule = rule_modules()[name].RULE
    return [_judge(name, rule, m, None)[1] for m in _matches(rule, subject)[0] if name not in _silenced(m.node)]


def _in_order(ranked: list[tuple[int, Finding]]) -> list[Finding]:
    scores = {finding.rule: score for score, finding in ranked if score}

    def rank(entry: tuple[int, Finding]) -> tuple[bool, float, Location]:
        score, finding = entry
        causes = [scores[name] - 0.5 for name in rule_modules()[str(finding.rule)].RULE.yields_to if name in scores]
        return finding.severity == "note", -min([score, *causes]), finding.location

    return [finding for _, finding in sorted(ranked, key=rank)]


def _matches(rule: Rule, subject: ReviewSubject) -> tuple[list[Match], str]:
    """The first on each line, and why the rule could not finish, if it could not."""
    found: dict[object, Match] = {}
    reason = ""
    try:
        for match in rule.check(subject):
            found.setdefault(match.node.location, match)
    except Unchecked as unchecked:
        reason = str(unchecked)
    except _MISREAD:
        reason = "the source has a form that the parser misreads"
    return list(found.values()), reason


def _judge(name: str, rule: Rule, match: Match, observed: Observed | None) -> tuple[int, Finding]:
    """A score of 0 means that the run rules the suspect out."""
    place = match.node.location
    finding = Finding(rule.kind, rule.severity, place, match.message, related=match.related, rule=name)
    if observed is None:
        return rule.likelihood, finding
    shown = {*observed.signature, *(other.kind for other in observed.findings)}
    if rule.shows_as and observed.finished and shown.isdisjoint(rule.shows_as):
        return 0, replace(finding, severity="note", evidence=("The failing run shows no sign of this.",))
    places = {place, *(entry.location for entry in match.related)}
    agreeing = [o for o in observed.findings if places & {o.location, *(entry.location for entry in o.related)}]
    evidence = tuple(f"The run agrees: {other.message}" for other in agreeing[:1])
    score = rule.likelihood + _SIGNATURE_BONUS * bool(observed.signature & {*rule.signatures})
    return score + _SAME_LINE_BONUS * bool(agreeing), replace(finding, evidence=evidence)


def _silenced(node: Node) -> set[str]:
    """By a comment on the node's line, or alone on the line before."""
    file = node.file
    start = file.line_start(node.start)
    before = file.text[file.line_start(start - 1) : start] if start else ""
    text = before * before.lstrip().startswith(("//", "/*")) + file.text[start : file.line_end(node.start)]
    return {name.strip() for names in _SILENCER.findall(text) for name in names.split(",")}


def _unparsed(program: Program) -> list[str]:
    notes = []
    for file in (*program.host_files, *program.kernel_files):
        lines = list(dict.fromkeys(node.location.line for node in file.root.find("ERROR")))
        shown = ", ".join(map(str, lines[:5])) + f" and {len(lines) - 5} more" * (len(lines) > 5)
        notes += [f"{file.path}: part of line {shown} could not be parsed. The rest was reviewed."] * bool(lines)
    return notes
