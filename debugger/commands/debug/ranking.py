"""Joins what the phases found in one round into a single list, likeliest root cause first.

With a repair, the edit that removes the failure names the cause, and the rest is evidence for it. Without one, the
findings are ranked by how near each kind stands to a mistake: what the run blames, what the source suggests, and last
the places where the error merely shows.
"""

from collections import defaultdict
from dataclasses import replace

from ....core.case import short_name
from ....core.evidence import Departure, Evidence, ProbeResult
from ....core.finding import Finding, Location, Related
from ....core.kinds.arithmetic import NON_FINITE, TYPE_MISMATCH, WRONG_STEP
from ....core.kinds.kind import Kind
from ....core.kinds.memory import NEVER_WRITTEN, UB_BOUNDS
from ....core.kinds.ordering import CORE_OVERLAP, FLAG_PROTOCOL, RACES
from ....core.kinds.run import WRONG_OUTPUT
from ....core.kinds.tiling import NARROW_FIELD
from ....core.messages import Message, say
from ....core.suspicion import UNRELATED
from ....core.trial import TestResult
from ....instrument.cpp.program import Program
from ....phases.localization.origins import idle_loops, last_step, missing_tails, origins_of
from ....phases.repair.repair import Repair
from ....phases.review.review import rule_modules
from .unplaced import finding_for_failure

# How many places a line moves up for each further finding on it. It then passes the one before it, but not two.
_PLACES_PER_AGREEMENT = 1.5
# How many of the run's findings are quoted as evidence for a repair.
_MOST_QUOTED = 2
# These kinds leave the values of a run in program order as they are.
OF_ORDERING = (*RACES, FLAG_PROTOCOL)
# A suspect of a rule that is right this often, out of 10, goes before an edit that only the tests have judged.
_NEARLY_CERTAIN = 9


def is_beside_the_point(kind: Kind, evidence: Evidence) -> bool:
    """Tells whether a fault of this kind is not why the case has wrong values."""
    if kind is CORE_OVERLAP:  # what the cores store over each other is then the garbage that the fill leaves
        return evidence.in_program_order is not None and bool(_short_fills(evidence.findings))
    if kind in RACES:
        return evidence.in_program_order is not None
    return kind in OF_ORDERING and evidence.departure is not None


def named_outright(evidence: Evidence) -> Finding | None:
    """Returns a mistake that the run or the source shows as such, with no edit tried."""
    shown = (finding for finding in evidence.findings if _is_a_mistake_in_itself(finding, evidence))
    rules = rule_modules()
    suspects = (one for one in evidence.suspects if one.rule and rules[one.rule].RULE.likelihood >= _NEARLY_CERTAIN)
    return next((finding for finding in (*shown, *suspects) if finding.severity != "note"), None)


def _is_a_mistake_in_itself(finding: Finding, evidence: Evidence) -> bool:
    if finding.kind is not NARROW_FIELD:
        return finding.kind is TYPE_MISMATCH
    # If even the part that a field keeps overruns a buffer, the value was wrong before it got there.
    return not any(other.kind is UB_BOUNDS and other.location == finding.location for other in evidence.findings)


def in_order(findings: list[Finding]) -> list[Finding]:
    """Orders the findings of a failing run. A warning that can spoil values comes before the spoilt values."""

    def rank(finding: Finding) -> tuple[int, bool]:
        if finding.kind.is_symptom:
            return 2, finding.kind is NEVER_WRITTEN
        if finding.severity == "error":
            return 0, not finding.confirmed
        if finding.kind.can_spoil:
            return 1, finding.severity == "note"
        return 3, finding.severity == "note"

    return sorted(findings, key=rank)


def with_repair(repair: Repair, evidence: Evidence, follows_others: bool = False) -> list[Finding]:
    """Returns the cause that a repair confirms, then other lines that could be the mistake, then the run's errors."""
    candidate = repair.candidate
    # That an element was never written says nothing that the cause does not.
    observed = [
        finding
        for finding in in_order(evidence.findings)
        if (finding.severity == "error" or finding.location == candidate.location) and finding.kind is not NEVER_WRITTEN
    ]
    cause = Finding(
        candidate.kind,
        "error",
        candidate.location,
        candidate.message,
        evidence=(*_evidence_for(repair, evidence, observed[:_MOST_QUOTED]), *_cure(repair, evidence, follows_others)),
        related=_related_to(repair, evidence, observed[:_MOST_QUOTED]),
        confirmed=True,
    )
    # The proof needs each further part of the patch too, or it would have been dropped.
    with_it = (say("The patch changes it together with line {line:line}.", line=cause.location),)
    parts = [
        Finding(part.kind, "error", part.location, part.message, with_it, confirmed=True)
        for part in candidate.parts
        if part.location != cause.location
    ]
    other_errors = [
        replace(finding, confirmed=False)
        for finding in observed
        if finding.location != cause.location and not finding.kind.is_symptom
    ]
    shown = {finding.location for finding in (cause, *parts, *other_errors)}
    instead = []
    for entry in candidate.alternatives:
        message = say("The mistake could be here instead: {mistake}.", mistake=entry.message)
        instead.append(Finding(cause.kind, "note", entry.location, message))
        shown.add(entry.location)
    # An edit found by trial may only make up for what the review has seen.
    suspects = []
    if candidate.by_trial and evidence.suspects and evidence.suspects[0].location not in shown:
        suspects.append(replace(evidence.suspects[0], severity="note"))
        shown.add(evidence.suspects[0].location)
    for entry in candidate.untried:
        if entry.location not in shown:
            message = say("No fault was seen here, but {connection}.", connection=entry.message)
            instead.append(Finding(cause.kind, "note", entry.location, message))
    # A patch may keep garbage from the output, and leave its source.
    fills = [replace(fill, severity="note") for fill in _short_fills(evidence.findings) if fill.location not in shown]
    # Of several parts, the one at which the values depart is the mistake, and the others may only make up for it.
    departing = evidence.departure and evidence.departure.finding.location
    causes = sorted([cause, *parts], key=lambda finding: finding.location != departing)
    return [*causes, *instead[:1], *suspects, *instead[1:], *other_errors, *fills]


def _evidence_for(repair: Repair, evidence: Evidence, observed: list[Finding]) -> tuple[Message, ...]:
    """Returns what each phase has to say for a repair's line."""
    candidate = repair.candidate
    lines: list[Message] = []
    for finding in observed:
        if finding.kind is candidate.kind:
            # A mutation knows only its edit, and the run may have said why that is needed.
            lines += (finding.message, *finding.evidence) if candidate.by_trial else finding.evidence
        else:
            lines.append(say("Line {line:line}: {what}", line=finding.location, what=finding.message))
    if suspect := next((finding for finding in evidence.suspects if finding.location == candidate.location), None):
        lines.append(say("Review: {what}", what=suspect.message))
    if evidence.departure:
        departing = evidence.departure.finding
        lines.append(say("Line {line:line}: {what}", line=departing.location, what=departing.message))
    elif probe := _first_wrong_probe(evidence):
        lines.append(
            say(
                "Probe at line {line:line}: `{tensor}` {note}.",
                line=probe.location,
                tensor=probe.tensor,
                note=probe.note,
            )
        )
    for experiment in evidence.experiments:
        if experiment.outcome == "passes" and experiment.name == candidate.kind.experiment:
            lines.append(experiment.conclusion)
    return tuple(dict.fromkeys(lines))


def _cure(repair: Repair, evidence: Evidence, follows_others: bool) -> list[Message]:
    if not repair.proof.fixes_case:
        return []
    if follows_others:
        test = short_name(evidence.case.test)
        return [say("With this edit added to those of the earlier rounds, {test} passes.", test=test)]
    return [say("With the patch and no other change, the failing case passes.")]


def _related_to(repair: Repair, evidence: Evidence, observed: list[Finding]) -> tuple[Related, ...]:
    """Returns the other lines of a repair's fault, such as those where it shows."""
    related = list(repair.candidate.related)
    related += [Related(finding.location, say("the error shows here")) for finding in observed]
    error = evidence.first_error
    if not related and error and error.store:
        if error.written:
            related.append(Related(error.store, say("stores the first wrong element")))
        else:
            related.append(Related(error.store, say("the store that should cover the first wrong element")))
    # A line that is named twice keeps its first words, and takes the later place.
    by_line: dict[Location, Related] = {}
    for entry in related:
        by_line[entry.location] = by_line.pop(entry.location, entry)
    by_line.pop(repair.candidate.location, None)
    return tuple(by_line.values())


def without_repair(
    program: Program, evidence: Evidence, failure: TestResult, partial_fix: Repair | None
) -> list[Finding]:
    """Returns the findings of a round whose edit, if it has one, confirms nothing. At least one is an error."""
    if not evidence.baseline.launches:
        return [finding_for_failure(program, failure)]
    if evidence.case.output_mismatch:
        errors = [finding for finding in in_order(evidence.findings) if finding.severity == "error"]
        return [finding_for_failure(program, failure), *errors]

    races, causes, symptoms, vague = [], [], [], []
    for finding in in_order(evidence.findings):
        # That an element was never written says where, and nothing of why.
        if finding.kind is NEVER_WRITTEN or finding.severity == "note":
            vague.append(finding)
        elif finding.kind.is_symptom:
            symptoms.append(finding)
        elif is_beside_the_point(finding.kind, evidence):
            races.append(finding)
        else:
            causes.append(finding)
    causes = [*_short_fills(symptoms), *causes]
    errors = [finding for finding in causes if finding.severity == "error"]
    doubts = [finding for finding in causes if finding not in errors] + idle_loops(program) + evidence.suspects
    doubts = [finding for finding in doubts if finding.location not in evidence.idle_lines]
    departure = _telling_departure(evidence, symptoms)
    departures = [departure.finding] if departure else []
    if departure:
        distances = {score.location: score.distance for score in evidence.line_scores}
        doubts = sorted([*doubts, *departures], key=lambda finding: distances.get(finding.location, UNRELATED))
        after = doubts.index(departure.finding) + 1
        doubts[after:after] = departure.further
    doubts += evidence.only_in_failure[:1]

    about_extent = next((finding for finding in causes + departures + vague if finding.kind.is_about_extent), None)
    origins = origins_of(program, about_extent, evidence.idle_lines) if about_extent else []
    strong_leads, weak_leads = _leads_from(partial_fix, evidence)
    tails = missing_tails(program, errors[0]) if errors else []
    ranked = [*errors[:1], *tails, *errors[1:], *doubts, *strong_leads, *origins, *symptoms]
    if not evidence.departure and (probe := _first_wrong_probe(evidence)):
        ranked += last_step(evidence)
        message = say("The first probed step to go wrong: `{tensor}` {note}.", tensor=probe.tensor, note=probe.note)
        ranked.append(Finding(WRONG_STEP, "error", probe.location, message))
    ranked = _one_for_each_line(ranked + vague + weak_leads)
    # A race is not why a case fails that is wrong in program order too. It follows the first finding and its cause.
    after = 1 + len(tails)
    ranked[after:after] = races

    if not any(finding.severity == "error" for finding in ranked):
        ranked.append(_unexplained(program, evidence, failure))
    return ranked


def _telling_departure(evidence: Evidence, symptoms: list[Finding]) -> Departure | None:
    """Returns the departure, unless it is only the next sign of garbage or NaN. A finite value departs before a NaN."""
    departure = evidence.departure
    if departure is None or any(finding.kind is not NON_FINITE or not departure.is_finite for finding in symptoms):
        return None
    return departure


def _leads_from(partial_fix: Repair | None, evidence: Evidence) -> tuple[list[Finding], list[Finding]]:
    """Returns the hint from an edit that helps, as a strong or as a weak one.

    One that mends nothing, and switches on code which the case never ran, says little of its own line.
    """
    if partial_fix is None or partial_fix.is_as_wrong:
        return [], []
    if is_beside_the_point(partial_fix.candidate.kind, evidence):
        return [], []
    branch = partial_fix.mutation.node.enclosing("if_statement") if partial_fix.mutation else None
    is_switch = branch is not None and branch["condition"].spans(partial_fix.candidate.location)
    if branch and is_switch and not partial_fix.complete and not evidence.idle_lines.isdisjoint(branch.lines):
        return [], [_hint_from(partial_fix)]
    return [_hint_from(partial_fix)], []


def describe_refusal(repair: Repair) -> Message:
    """Says that an edit makes the tests pass, and why it is no patch all the same."""
    change, objection = repair.candidate.change, repair.proof.objection
    if objection is None:
        return say("{change} That makes the tests pass, but the proof refuses it.", change=change)
    return say(
        "{change} That makes the tests pass, but the proof refuses it ({check}: {why}).",
        change=change,
        check=objection.name,
        why=objection.detail,
    )


def _hint_from(partial_fix: Repair) -> Finding:
    edit = partial_fix.candidate
    if partial_fix.complete:
        hint = describe_refusal(partial_fix)
    else:
        hint = say("{change} That brings the failing case nearer to passing, and does not mend it.", change=edit.change)
    return Finding(
        edit.kind, "warning", edit.location, say("An edit at this line helps, so the fault may be near."), (hint,)
    )


def _unexplained(program: Program, evidence: Evidence, failure: TestResult) -> Finding:
    """Returns the error for a failure that nothing explains, at the store of its first wrong element if possible."""
    marks = tuple(say("Signature: {mark}.", mark=mark.meaning) for mark in sorted(evidence.signature))
    error = evidence.first_error
    if error is None or error.store is None:
        return replace(finding_for_failure(program, failure), evidence=marks)
    if error.written:
        message = say(
            "The first wrong element, number {index}, is stored here. The cause was not found.", index=error.index
        )
    else:
        message = say(
            "The first wrong element, number {index}, is never written; this is the nearest store. "
            "The cause was not found.",
            index=error.index,
        )
    return Finding(WRONG_OUTPUT, "error", error.store, message, marks)


def _first_wrong_probe(evidence: Evidence) -> ProbeResult | None:
    return next((probe for probe in evidence.probes if probe.matches is False), None)


def _short_fills(findings: list[Finding]) -> list[Finding]:
    """Returns a warning for each line that fills a buffer, and stops short of what one of these findings read."""
    fills = []
    for finding in findings:
        for entry in finding.related:
            if entry.is_short_fill:
                message = say(
                    "This fills too little. Line {line:line}: {what}", line=finding.location, what=finding.message
                )
                fills.append(Finding(finding.kind, "warning", entry.location, message))
    return fills


def _one_for_each_line(ranked: list[Finding]) -> list[Finding]:
    """Makes the later findings on a line evidence for its first. A line that several phases arrive at moves up."""
    by_line: dict[Location, list[Finding]] = defaultdict(list)
    for finding in ranked:
        by_line[finding.location].append(finding)
    merged = []
    for place, (first, *agreeing) in enumerate(by_line.values()):
        severity = "error" if any(finding.severity == "error" for finding in agreeing) else first.severity
        evidence = tuple(dict.fromkeys([*first.evidence, *(finding.message for finding in agreeing)]))
        rank = not first.confirmed, place - _PLACES_PER_AGREEMENT * len(agreeing)
        merged.append((rank, replace(first, severity=severity, evidence=evidence)))
    merged.sort(key=lambda entry: entry[0])
    return [finding for _, finding in merged]
