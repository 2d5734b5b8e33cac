"""Decides, once the rounds have ended, which of their edits make the patch and which findings stand."""

from dataclasses import dataclass, replace
from itertools import takewhile

from ....core.finding import Finding, Location
from ....core.kinds.memory import UNINITIALISED
from ....phases.repair.repair import Repair
from ...report.model import Report
from .ranking import OF_ORDERING


@dataclass(frozen=True, kw_only=True)
class RoundResult:
    """What one round found, in the user's line numbers. Which list holds is known only after the later rounds."""

    repair: Repair | None
    if_kept: list[Finding]  # if the repair is part of the patch: its cause first
    if_dropped: list[Finding]
    # The line that needs no edit to be shown at fault: an overrun, the values' departure, or a race.
    shown: Location | None = None
    named: Finding | None = None  # a mistake that the run or the review names outright
    is_beside_the_point: bool = False  # it mends a race or a flag, in a case whose values are wrong for another reason

    @property
    def is_by_trial(self) -> bool:
        """Whether its repair was found by trying edits, with no evidence of its own."""
        return self.repair is not None and self.repair.candidate.by_trial


def conclude(report: Report, rounds: list[RoundResult], tests_pass: bool) -> None:
    """Enters the patch, the findings and their lessons. `tests_pass` is with the edits of all the rounds."""
    rounds = _without_needless(rounds)
    last_repair = rounds[-1].repair
    if not tests_pass:
        kept = _up_to_the_last_real_repair(rounds)
        findings = _with_other_tests(_while_tests_fail(kept, rounds[len(kept) :]), report.findings)
    elif last_repair and last_repair.proof.objection:
        kept, findings = rounds, _while_the_proof_objects(rounds)
    else:
        kept, findings = rounds, _once_the_tests_pass(rounds)
    postponed = [result.if_kept[0] for result in kept if result.is_beside_the_point]
    causes = [finding for finding in findings if finding.kind not in OF_ORDERING][:1] if postponed else []
    report.findings = findings = causes + [finding for finding in findings if finding not in causes]
    for result in kept:
        if result.repair:
            _add_to_patch(report, result.repair)
    kinds = [finding.kind for finding in findings if finding.confirmed] or [findings[0].kind]
    report.lessons = list(dict.fromkeys(lesson for kind in kinds for lesson in kind.lessons))


def _without_needless(rounds: list[RoundResult]) -> list[RoundResult]:
    """Drops the rounds whose edits a later one has taken back. They were no cause."""
    needless = {number for result in rounds if result.repair for number in result.repair.needless_rounds}
    return [result for number, result in enumerate(rounds) if number not in needless]


def _add_to_patch(report: Report, repair: Repair) -> None:
    """Adds a round's edit. Its sources hold the earlier edits, and its proof is of them all."""
    report.patched = repair.sources
    report.changes.append(repair.candidate.change)
    report.is_by_trial |= repair.candidate.by_trial
    report.checks, report.verification = repair.proof.checks, repair.proof.verification


def _up_to_the_last_real_repair(rounds: list[RoundResult]) -> list[RoundResult]:
    """Drops the last rounds that fixed no case. An edit that only helped, and led nowhere, is taken back."""
    kept = list(rounds)
    while kept and (kept[-1].repair is None or kept[-1].repair.is_partial_fix):
        kept.pop()
    return kept


def _while_tests_fail(kept: list[RoundResult], dropped: list[RoundResult]) -> list[Finding]:
    """Returns the findings of the kept rounds, and of the first round after them, whose sources are the patch's."""
    # An edit that mends some tests and never the rest may have done so by chance.
    # One that left the case as wrong as before has shown nothing either.
    guesses = [
        result.if_kept[0] for result in kept if result.is_by_trial or (result.repair and result.repair.is_as_wrong)
    ]
    findings = _confirmed_first([finding for result in kept for finding in result.if_kept if finding not in guesses])
    remarks = [finding for finding in findings if finding.severity == "note"] if guesses else []
    findings = [finding for finding in findings if finding not in remarks]
    findings += [replace(guess, confirmed=False) for guess in guesses]
    # A hazard whose repair leaves the case as wrong as before is not why it fails. The round after it sees more.
    aside = list(takewhile(lambda result: result.repair and result.repair.is_as_wrong, dropped[:-1]))
    if dropped:
        first, *others = dropped[len(aside)].if_dropped
        findings += [first, *(replace(result.if_kept[0], confirmed=False) for result in aside), *others]
    return findings + remarks


def _with_other_tests(findings: list[Finding], of_all_tests: list[Finding]) -> list[Finding]:
    """Adds what the run saw on other lines. What can spoil values goes first, if the rounds have only a note."""
    places = {finding.location for finding in findings}
    others = [finding for finding in of_all_tests if finding.location not in places]
    if not findings or findings[0].severity != "note":
        return findings + others
    spoiling = [finding for finding in others if finding.kind.can_spoil or finding.kind is UNINITIALISED]
    telling = [finding for finding in spoiling if finding.severity != "note"]
    return [*telling, *findings, *(finding for finding in others if finding not in telling)]


def _once_the_tests_pass(rounds: list[RoundResult]) -> list[Finding]:
    """Returns the causes that the edits confirm.

    Edits found by trial that only the tests have judged confirm nothing if it took several rounds of them, or if they
    pass by a mistake that is named outright.
    """
    findings = _confirmed_first([finding for result in rounds for finding in result.if_kept])
    named, last = rounds[0].named, rounds[-1].repair
    is_guess = all(result.is_by_trial for result in rounds) and last and last.proof.verification != "verified"
    if not is_guess or (named and any(one.confirmed and one.location == named.location for one in findings)):
        return findings
    unconfirmed = [replace(finding, confirmed=False) for finding in findings]
    if named:
        return [named, *(finding for finding in unconfirmed if finding.location != named.location)]
    return unconfirmed if len(rounds) > 1 else findings


def _while_the_proof_objects(rounds: list[RoundResult]) -> list[Finding]:
    """Returns the findings of a patch that only the tests accept. An edit found by trial then only hints at a line."""
    findings: list[Finding] = []
    for result in rounds:
        if not result.is_by_trial:
            findings += result.if_kept
            continue
        cause, *others = result.if_kept
        if result is rounds[-1] or (result.shown and result.repair and result.repair.is_partial_fix):
            first = result.shown or cause.location
            findings += sorted(result.if_dropped, key=lambda finding: finding.location != first)
        else:
            findings += [replace(cause, confirmed=False), *others]
    return _confirmed_first(findings)


def _confirmed_first(findings: list[Finding]) -> list[Finding]:
    return sorted(findings, key=lambda finding: not finding.confirmed)
