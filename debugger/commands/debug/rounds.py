"""The five phases, for at most three rounds."""

from dataclasses import dataclass, replace

from ....core.evidence import Evidence
from ....core.finding import Finding, Location
from ....core.operator import Sources
from ....core.progress import Progress
from ....core.trial import Backend
from ....core.wording import counted
from ....instrument.ascendc.outputs import is_sized_by_data
from ....instrument.cpp.program import Program
from ....instrument.rewrite.edits import original_location
from ....phases.analysis.analyze import analyze
from ....phases.isolation.isolate import EXPERIMENTS, run_experiments, run_relevant_experiments
from ....phases.localization.line_scores import score_lines
from ....phases.localization.localize import localize
from ....phases.repair.proof.proof import PatchStep, failures
from ....phases.repair.repair import Repair, Repairer, Surroundings
from ....phases.review.review import Observed, ReviewResult, review
from ....projects.sources import read_sources
from ...report.model import PHASES, PhaseRun, Report
from ...report.worked_cases import matching_cases
from ...target.lookup import review_subject
from ...target.verdict import Verdict
from ..scripts import save_reproducer
from . import ranking
from .lessons import lessons_for

MOST_ROUNDS = 3
_MOST_REFUSALS = 2  # that a round reports


@dataclass
class _Round:
    repair: Repair | None
    findings: list[Finding]  # if the repair is kept: its cause first
    otherwise: list[Finding]


@dataclass
class Debugger:
    backend: Backend
    report: Report
    progress: Progress
    all_phases: bool
    search_seconds: float
    surroundings: Surroundings

    def debug(self, verdict: Verdict) -> None:
        report, sources = self.report, self.backend.sources
        if not verdict.failing:
            return self._nothing_to_debug()
        rounds: list[_Round] = []
        while verdict.failing and report.rounds < MOST_ROUNDS:
            report.rounds += 1
            rounds.append(self._round(sources, verdict, [done.repair.step for done in rounds if done.repair]))
            if (repair := rounds[-1].repair) is None:
                break
            sources, results = repair.sources, repair.proof.results
            verdict = Verdict(results, [result for result in results if result.test in failures(results)])
        if verdict.failing:
            self._hand_over(rounds, len(verdict.failing))
        elif (last := rounds[-1].repair) and last.proof.objection:
            self._keep(rounds)
            report.findings = _unproved(rounds)
        else:
            self._keep(rounds)
            report.findings = sorted((f for done in rounds for f in done.findings), key=lambda f: not f.confirmed)
        report.lessons = lessons_for(
            [finding.kind for finding in report.findings if finding.confirmed] or [report.findings[0].kind]
        )

    def _keep(self, rounds: list[_Round]) -> None:
        for repair in (done.repair for done in rounds if done.repair):
            self.report.patched = repair.sources
            self.report.changes.append(repair.candidate.change)
            self.report.is_by_trial |= repair.candidate.by_trial
            self.report.checks, self.report.verification = repair.proof.checks, repair.proof.verification

    def _hand_over(self, rounds: list[_Round], failing: int) -> None:
        """Tests still fail. An edit that was only a lead, and led nowhere, is taken back with all that followed."""
        report = self.report
        if len(rounds) == MOST_ROUNDS and rounds[-1].repair:
            report.notes.append(f"Stopped after {MOST_ROUNDS} rounds with {counted(failing, 'test')} still failing.")
        solid = max(
            (at + 1 for at, done in enumerate(rounds) if done.repair and not done.repair.is_partial_fix), default=0
        )
        self._keep(rounds[:solid])
        found = [finding for done in rounds[:solid] for finding in done.findings]
        # An edit that mends some tests and never the rest may have done so by chance.
        guesses = [done.findings[0] for done in rounds[:solid] if done.repair and done.repair.candidate.by_trial]
        found = sorted((finding for finding in found if finding not in guesses), key=lambda f: not f.confirmed)
        found += [replace(finding, confirmed=False) for finding in guesses]
        found += [finding for done in rounds[solid : solid + 1] for finding in done.otherwise]
        places = {finding.location for finding in found}
        report.findings = found + [finding for finding in report.findings if finding.location not in places]

    def _nothing_to_debug(self) -> None:
        self._done("analysis", "no case fails")
        if self.all_phases:
            suspects = self._review(self.backend.sources, None).findings
            self.report.findings += [replace(finding, severity="note") for finding in suspects]
            self._done("review", f"{counted(len(suspects), 'suspect')}, none borne out by the tests")
        self._skip(PHASES[1 + self.all_phases :], "no case fails")

    def _review(self, sources: Sources, observed: Observed | None) -> ReviewResult:
        operator = self.backend.operator
        found = review(
            review_subject(
                operator, {**read_sources(operator, True), **sources}, self.backend.chip, self.backend.cores
            ),
            observed,
        )
        if self.report.rounds <= 1:
            self.report.take_review(found)
        return found

    def _done(self, phase: str, summary: str) -> None:
        self.report.phases.append(PhaseRun(max(self.report.rounds, 1), phase, True, summary))

    def _skip(self, phases: tuple[str, ...], reason: str) -> None:
        self.report.phases += [PhaseRun(max(self.report.rounds, 1), phase, False, reason) for phase in phases]

    def _round(self, sources: Sources, verdict: Verdict, earlier: list[PatchStep]) -> _Round:
        program, case = Program(self.backend.operator, sources), verdict.case
        if case is None:
            self._skip(PHASES, "the test ended before a call of the operator could be saved")
            return _Round(None, [], self._in_users_lines([ranking.test_failure(program, verdict.failing[0])], sources))

        failure = next(result for result in verdict.failing if result.case is case)
        if case.output_mismatch and is_sized_by_data(program, case.output_mismatch.position):
            case = replace(case, output_mismatch=None)
        with self.progress.activity("Phase 1: analysing the error"):
            evidence = analyze(self.backend, sources, case)
        self._done("analysis", describe_analysis(evidence))
        is_read = self.backend.is_emulated and evidence.statistics is not None and not evidence.stopped
        traced = evidence.baseline if self.backend.is_emulated else None
        observed = Observed(evidence.signature, evidence.findings, finished=is_read, run=traced, case=case)
        reviewed = self._review(sources, observed)
        evidence.suspects = reviewed.new_suspects
        first = f", the likeliest at {reviewed.suspects[0].location.short}" if reviewed.suspects else ""
        self._done("review", f"{counted(len(reviewed.suspects), 'suspect')}{first}")
        self._investigate(program, evidence)
        evidence.line_scores = score_lines(program, evidence)
        with self.progress.activity("Phase 5: looking for a repair"):
            attempt = Repairer(
                self.backend, program, evidence, verdict.results, self.search_seconds, self.surroundings, earlier
            ).attempt()
        repair, tried = attempt.repair, counted(attempt.tried, "candidate")
        if repair:
            outcome = (
                "one helps, and none mends the case"
                if repair.is_partial_fix
                else f"the patch is {repair.proof.verification}"
            )
            self._done("repair", f"{tried} tried; {outcome}")
        else:
            limit = f" in {self.search_seconds:g} s (see --search-seconds)" * attempt.is_budget_spent
            survives = " and survives the proof" if attempt.refused else ""
            self._done("repair", f"none of {tried} tried{limit} removes the failure{survives}")
        self._note_refusals(attempt.refused, sources)
        findings = ranking.with_repair(repair, evidence) if repair else []
        otherwise = ranking.without_repair(program, evidence, failure, repair)

        report = self.report
        report.worked_cases += [name for name in matching_cases(evidence.signature) if name not in report.worked_cases]
        if report.rounds == 1:
            report.take_analysis(evidence)
            report.experiments, report.probes = evidence.experiments, evidence.probes
        report.drawings.take(program, evidence, self.backend.chip)
        return _Round(repair, self._in_users_lines(findings, sources), self._in_users_lines(otherwise, sources))

    def _note_refusals(self, refused: list[Repair], sources: Sources) -> None:
        for repair in refused[:_MOST_REFUSALS]:
            place = original_location(repair.candidate.location, self.backend.sources, sources)
            self.report.notes.append(f"At {place.short}: {ranking.refusal(repair)}")

    def _investigate(self, program: Program, evidence: Evidence) -> None:
        """Phases 3 and 4."""
        confirmed = next((finding for finding in evidence.findings if finding.confirmed), None)
        if not self.all_phases and (mismatch := evidence.case.output_mismatch):
            return self._skip(
                ("isolation", "probes"), f"they study values, and it is the {mismatch.what} that is wrong"
            )
        if not self.all_phases and (confirmed or evidence.stopped):
            reason = (
                f"the cause is already confirmed ({confirmed.kind})"
                if confirmed
                else "the kernel stops before it has an output"
            )
            return self._skip(("isolation", "probes"), reason)
        with self.progress.activity("Phase 3: changing one thing at a time"):
            if self.all_phases:
                run_experiments(self.backend, program, evidence, EXPERIMENTS)
            else:
                run_relevant_experiments(self.backend, program, evidence)
            if self.report.rounds == 1:
                save_reproducer(self.backend, evidence, self.report)
        outcomes = (f"{e.name} {'skipped' if e.skipped else e.outcome}" for e in evidence.experiments)
        self._done("isolation", ", ".join(outcomes))
        with self.progress.activity("Phase 4: probing the kernel"):
            found = localize(self.backend, program, evidence)
        evidence.probes, evidence.unaligned = found.probes, found.unaligned
        # The emulator has better evidence of rounding than dumps can give.
        evidence.findings += [found.rounding] if found.rounding and not self.backend.is_emulated else []
        self._done("probes", found.summary)

    def _in_users_lines(self, findings: list[Finding], sources: Sources) -> list[Finding]:
        """A later round works on patched sources, but lines are given as the user has them."""

        def back(location: Location) -> Location:
            return original_location(location, self.backend.sources, sources)

        return [
            replace(
                f, location=back(f.location), related=tuple(replace(r, location=back(r.location)) for r in f.related)
            )
            for f in findings
        ]


def _unproved(rounds: list[_Round]) -> list[Finding]:
    """The tests pass and the proof does not. An edit found by trial then confirms nothing, and only hints at a line."""
    found: list[Finding] = []
    for done in rounds:
        if done.repair is None or not done.repair.candidate.by_trial:
            found += done.findings
        elif done is not rounds[-1]:
            found += [replace(done.findings[0], confirmed=False), *done.findings[1:]]
        else:
            found += sorted(done.otherwise, key=lambda finding: finding.location != done.findings[0].location)
    return sorted(found, key=lambda finding: not finding.confirmed)


def describe_analysis(evidence: Evidence) -> str:
    if evidence.stopped:
        return "the kernel stops before it finishes"
    if evidence.case.output_mismatch:
        return str(evidence.case.output_mismatch)
    if evidence.statistics is None:
        return evidence.baseline.reason or "no comparison with a tensor was seen, so there are no statistics"
    return f"{evidence.statistics.mismatches} of {evidence.statistics.elements} elements are wrong"
