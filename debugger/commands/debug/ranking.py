"""Joins what the phases found in one round into a single list, likeliest root cause first."""

from dataclasses import replace

from ....core.case import OutputMismatch
from ....core.evidence import SIGNATURES, Evidence
from ....core.finding import Finding, Location, Related
from ....core.text import decode
from ....core.trace import SYMPTOMS
from ....core.trial import TestResult
from ....instrument.ascendc.outputs import is_sized_by_data, makers_of
from ....instrument.cpp.program import Program
from ....phases.localization.origins import idle_loops, last_step, origins_of
from ....phases.repair.repair import Repair

_TELLING_EXPERIMENTS = {
    "core-split": "blockdim",
    "missing-sync": "sync",
    "gm-offset": "input",
    "tail-alignment": "shape",
}
_AGREEMENT = 1.5  # places gained
_ABOUT_EXTENT = ("ub-bounds", "gm-bounds", "ub-alignment", "core-overlap", "never-written", "narrow-field")
_SPOILING = ("tail-alignment", "narrow-field", "ub-bounds", "gm-bounds", "operand-overlap")


def with_repair(repair: Repair, evidence: Evidence) -> list[Finding]:
    """The edit that removes the failure names its cause. What the run complained of becomes its evidence."""
    candidate = repair.candidate
    facts = [
        finding
        for finding in in_order(evidence.findings)
        if (finding.severity == "error" or finding.location == candidate.location) and finding.kind != "never-written"
    ]
    lines = [
        line
        for finding in facts[:2]
        for line in (
            finding.evidence
            if finding.kind == candidate.kind
            else (f"Line {finding.location.line}: {finding.message}",)
        )
    ]
    lines += [f"Review: {finding.message}" for finding in evidence.suspects if finding.location == candidate.location][
        :1
    ]
    lines += [
        f"Probe at line {p.location.line}: `{p.tensor}` {p.note}." for p in evidence.probes if p.matches is False
    ][:1]
    telling = _TELLING_EXPERIMENTS.get(candidate.kind)
    lines += [e.conclusion for e in evidence.experiments if e.outcome == "passes" and e.name == telling]
    mended = repair.proof.fixes_case
    lines += ["With the patch and no other change, the failing case passes."] * mended

    related = [*candidate.related, *(Related(finding.location, "the error shows here") for finding in facts[:2])]
    if (error := evidence.first_error) and error.store and not related:
        related.append(
            Related(
                error.store,
                "stores the first wrong element"
                if error.written
                else "the store that should cover the first wrong element",
            )
        )
    elsewhere = tuple(
        {entry.location: entry for entry in reversed(related) if entry.location != candidate.location}.values()
    )[::-1]
    cause = Finding(
        candidate.kind,
        "error",
        candidate.location,
        candidate.message,
        tuple(dict.fromkeys(lines)),
        elsewhere,
        confirmed=True,
    )
    others = [finding for finding in facts if finding.location != candidate.location and finding.kind not in SYMPTOMS]
    rivals = [
        Finding(cause.kind, "note", rival.location, f"The mistake could be here instead: {rival.message}.")
        for rival in candidate.alternatives
    ]
    # An edit found by trial may only make up for what the review has seen.
    shown = {finding.location for finding in (cause, *rivals, *others)}
    unrefuted = [
        replace(f, severity="note") for f in evidence.suspects[: candidate.by_trial] if f.location not in shown
    ]
    shown |= {finding.location for finding in unrefuted}
    untried = [
        Finding(cause.kind, "note", entry.location, f"No fault was seen here, but {entry.message}.")
        for entry in candidate.untried
        if entry.location not in shown
    ]
    instead = [*rivals, *untried]
    alternatives = [*instead[:1], *unrefuted, *instead[1:]]
    # A patch may keep garbage from the output, and leave its source.
    fills = [replace(fill, severity="note") for fill in _short_fills(evidence.findings) if fill.location not in shown]
    return [cause, *alternatives, *(replace(finding, confirmed=False) for finding in others), *fills]


def refusal(repair: Repair) -> str:
    check = repair.proof.objection
    why = f" ({check.name}: {check.detail})" if check else ""
    return f"{repair.candidate.change} That makes the tests pass, but the proof refuses it{why}."


def in_order(findings: list[Finding]) -> list[Finding]:
    """For the findings of a failing run. A warning that can spoil values comes before the spoilt values."""

    def rank(finding: Finding) -> tuple[int, bool]:
        if finding.kind in SYMPTOMS:
            return 2, finding.kind == "never-written"
        if finding.severity == "error":
            return 0, not finding.confirmed
        return (1 if finding.kind in _SPOILING else 3), finding.severity == "note"

    return sorted(findings, key=rank)


def without_repair(program: Program, evidence: Evidence, failure: TestResult, lead: Repair | None) -> list[Finding]:
    if not evidence.baseline.launches:
        return [test_failure(program, failure)]
    if evidence.case.output_mismatch:
        return [test_failure(program, failure), *(f for f in in_order(evidence.findings) if f.severity == "error")]
    departures = [
        Finding(
            "wrong-step", "error", probe.location, f"The first probed step to go wrong: `{probe.tensor}` {probe.note}."
        )
        for probe in evidence.probes
        if probe.matches is False
    ][:1]
    found = in_order(evidence.findings)
    # That an element was never written says where, and nothing of why.
    vague = [finding for finding in found if finding.kind == "never-written" or finding.severity == "note"]
    symptoms = [finding for finding in found if finding.kind in SYMPTOMS and finding not in vague]
    causes = [finding for finding in found if finding not in vague + symptoms]
    fills = _short_fills(symptoms)
    causes = sorted([*fills, *causes], key=lambda finding: finding.severity != "error") if fills else causes
    leads = []
    if lead:
        edit = lead.candidate
        nearer = f"{edit.change} That brings the failing case nearer to passing, and does not mend it."
        hint = refusal(lead) if lead.complete else nearer
        leads.append(Finding(edit.kind, "warning", edit.location, "This line has a part in the failure.", (hint,)))
    shown = [finding for finding in causes + vague if finding.kind in _ABOUT_EXTENT][:1]
    origins = [origin for finding in shown for origin in origins_of(program, finding)]
    ranked = _joined(causes + idle_loops(program) + evidence.suspects + leads + origins + symptoms + departures + vague)
    ranked += [finding for finding in last_step(evidence) if all(f.location != finding.location for f in ranked)]
    if any(finding.severity == "error" for finding in ranked):
        return ranked
    marks = tuple(f"{SIGNATURES[mark].capitalize()}." for mark in sorted(evidence.signature))
    if (error := evidence.first_error) and error.store:
        what = "is stored here" if error.written else "is never written; this is the nearest store"
        message = f"The first wrong element, number {error.index}, {what}. The cause was not found."
        return [*ranked, Finding("wrong-output", "error", error.store, message, marks)]
    return [*ranked, replace(test_failure(program, failure), evidence=marks)]


def _short_fills(symptoms: list[Finding]) -> list[Finding]:
    return [
        Finding(f.kind, "warning", entry.location, f"This fills too little. Line {f.location.line}: {f.message}")
        for f in symptoms
        for entry in f.related
        if entry.is_short_fill
    ]


def _joined(ranked: list[Finding]) -> list[Finding]:
    """One finding for each line. A line that several phases arrive at moves up."""
    by_line: dict[Location, list[Finding]] = {}
    for finding in ranked:
        by_line.setdefault(finding.location, []).append(finding)
    joined = []
    for place, (first, *others) in enumerate(by_line.values()):
        severity = "error" if any(other.severity == "error" for other in others) else first.severity
        lines = (*first.evidence, *(other.message for other in others))
        rank = (not first.confirmed, place - _AGREEMENT * len(others))
        joined.append((rank, replace(first, severity=severity, evidence=tuple(dict.fromkeys(lines)))))
    return [finding for _, finding in sorted(joined, key=lambda entry: entry[0])]


def test_failure(program: Program, failure: TestResult) -> Finding:
    """For a failure that nothing places better than the check that raised it, the output's allocation or the launch."""
    if (mismatch := failure.case and failure.case.output_mismatch) and not is_sized_by_data(program, mismatch.position):
        return _output_mismatch(program, mismatch, failure)
    checks = [call for file in program.host_files for call in file.root.calls() if call.name == "TORCH_CHECK"]
    for call in checks:
        texts = [decode(node.text.strip('"').encode("latin-1")).strip() for node in call.node.find("string_literal")]
        if texts and all(text in failure.message for text in texts):
            return Finding(
                "host-check", "error", call.node.location, f"This check refuses the test's inputs: {failure.message}"
            )
    kind = (
        "crash" if "crashed" in failure.message else "hang" if "did not return" in failure.message else "test-failure"
    )
    return Finding(
        kind, "error", _launch(program), f"{failure.test} fails, and the line at fault was not found: {failure.message}"
    )


def _output_mismatch(program: Program, mismatch: OutputMismatch, failure: TestResult) -> Finding:
    kind, said = f"output-{mismatch.what}", (f"The test says: {failure.message}",)
    if makers := makers_of(program, mismatch.position):
        related = tuple(Related(call.node.location, "it has a part in the output too") for call in makers[1:2])
        return Finding(kind, "error", makers[0].node.location, f"As it is made here, {mismatch}.", said, related)
    message = f"Look where the binding makes the output, which is not in these sources: {mismatch}."
    return Finding(kind, "error", _launch(program), message, said)


def _launch(program: Program) -> Location:
    return program.launches[0].call.node.location if program.launches else Location(program.host_files[0].path, 1)
