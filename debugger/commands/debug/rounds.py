"""The five phases, for at most three rounds. Each round works on the sources as the one before has patched them."""

from dataclasses import dataclass, replace
from itertools import chain

from ....core.case import Case
from ....core.evidence import Evidence, Experiment
from ....core.finding import Finding, Location
from ....core.kinds.cube import CUBE_ACCUMULATE
from ....core.kinds.memory import UB_BOUNDS
from ....core.kinds.ordering import RACES
from ....core.kinds.run import WRONG_OUTPUT
from ....core.messages import Message, listed, say, say_count, sentences
from ....core.operator import Sources
from ....core.progress import Progress
from ....core.signature import Mark
from ....core.trial import Backend
from ....instrument.ascendc.outputs import is_sized_by_data
from ....instrument.cpp.program import Program
from ....instrument.rewrite.edits import original_location
from ....phases.analysis.separation import contrast_tests
from ....phases.isolation.isolate import EXPERIMENTS, run_experiments, run_relevant_experiments
from ....phases.isolation.onset import add_onset
from ....phases.localization.departure import find_departure
from ....phases.localization.line_scores import score_lines
from ....phases.localization.localize import localize
from ....phases.localization.nearby_case import contrast_with_neighbour
from ....phases.localization.provenance import complete_provenance
from ....phases.localization.step_wording import StepWording
from ....phases.localization.strided_inputs import strided_inputs
from ....phases.localization.timelines import record_timelines
from ....phases.localization.too_few_blocks import too_few_blocks
from ....phases.localization.tracing import trace
from ....phases.repair.proof.proof import PatchStep, failures
from ....phases.repair.repair import Attempt, Repair, Repairer, Surroundings
from ....phases.review.review import Observed, ReviewResult, review
from ...render.drawings import add_drawings
from ...render.drawings.timelines import draw_timelines
from ...report.model import PHASES, Phase, PhaseRun, Report
from ...report.words import word
from ...report.worked_cases import matching_cases
from ...target.verdict import Verdict
from ..scripts import save_reproducer
from . import ranking
from .ahead import WorkAhead
from .conclusion import RoundResult, conclude
from .provisional import EarlyNews
from .stand_in import analyze_and_shrink, as_of_the_test, describe_stand_in
from .unplaced import finding_for_failure

# A patch of more parts than this is likelier to be fitted to the tests than to be right.
MOST_ROUNDS = 3
_MOST_REFUSALS = 2  # that a round notes


@dataclass(kw_only=True)
class Rounds:
    """Runs the phases on a failing operator, and fills in the report. Its details are those of the first round."""

    backend: Backend
    report: Report
    progress: Progress
    surroundings: Surroundings
    all_phases: bool
    search_seconds: float

    def __post_init__(self) -> None:
        self._news = EarlyNews(self.progress)
        self._ahead = WorkAhead(self.backend)

    def prepare(self) -> None:
        """Begins what the first round will need whatever the tests show, so that it is done while they run."""
        self._ahead.start_review(self.backend.sources)

    def announce(self, verdict: Verdict) -> None:
        """Says at once that the tests fail, with the first error that their run has shown."""
        if verdict.failing:
            self._news.verdict(self.backend.operator.name, self.report.summary)
            self._news.best_of(one for one in ranking.in_order(self.report.findings) if one.severity == "error")

    def run(self, verdict: Verdict) -> None:
        """Repairs one failing case after another, until the tests pass or a round finds nothing."""
        if not verdict.failing:
            self._with_nothing_to_debug()
            return
        sources = self.backend.sources
        results: list[RoundResult] = []
        steps: list[PatchStep] = []
        while verdict.failing:
            if len(results) == MOST_ROUNDS:
                self._note_the_limit(len(verdict.failing))
                break
            self.report.rounds += 1
            results.append(self._round(sources, verdict, steps))
            if (repair := results[-1].repair) is None:
                break
            sources, steps = repair.sources, [*steps, repair.step]
            still_failing = failures(repair.proof.results)
            verdict = Verdict(
                repair.proof.results, [test for test in repair.proof.results if test.test in still_failing]
            )
        conclude(self.report, results, tests_pass=not verdict.failing)

    def _with_nothing_to_debug(self) -> None:
        no_failure = say("no case fails")
        self._done("analysis", no_failure)
        if self.all_phases:
            suspects = self._review(self.backend.sources, None).findings
            self.report.findings += [replace(finding, severity="note") for finding in suspects]
            summary = say_count(
                "{count} suspect, none borne out by the tests",
                "{count} suspects, none borne out by the tests",
                len(suspects),
            )
            self._done("review", summary)
        else:
            self._skip(("review",), no_failure)
        self._skip(("isolation", "probes", "repair"), no_failure)

    def _round(self, sources: Sources, verdict: Verdict, earlier: list[PatchStep]) -> RoundResult:
        program = Program(self.backend.operator, sources)
        if (case := verdict.case) is None:
            self._skip(PHASES, say("no call of the operator could be saved"))
            seen = self.backend.explain(sources, verdict.failure.launches)
            errors = [finding for finding in seen if finding.severity == "error"]
            findings = self._in_users_lines(errors or [finding_for_failure(program, verdict.failure)], sources)
            return RoundResult(repair=None, if_kept=[], if_dropped=findings)

        self._ahead.start_review(sources)
        evidence = self._analyze(program, case)
        whole = evidence.full_size or evidence
        if tests := contrast_tests(verdict.results, verdict.failing):
            whole.contrasts.append(tests)
        if self._needs_trace(whole):
            self._ahead.start_watches(program)
        self._find_suspects(sources, whole)
        evidence.suspects = whole.suspects
        self._tell_best(program, whole, verdict, is_last_chance=False)
        if reason := self._reason_to_skip_values(whole):
            self._skip(("isolation", "probes"), reason)
            add_onset(self.backend, sources, evidence)
        else:
            self._ahead.start_probes(program, evidence)
            self._isolate(program, evidence)
            self._probe(program, evidence)
        self._trace(program, evidence)
        evidence.line_scores = score_lines(program, evidence)
        self._tell_best(program, evidence, verdict, is_last_chance=True)
        repair = self._repair(program, evidence, verdict, earlier)

        evidence = as_of_the_test(evidence)
        if_kept = ranking.with_repair(repair, evidence, follows_others=bool(earlier)) if repair else []
        if_dropped = ranking.without_repair(program, evidence, verdict.failure, repair)
        named = ranking.named_outright(evidence)
        shown = _shown_at_fault(evidence, if_dropped)
        self._record(program, evidence)
        return RoundResult(
            repair=repair,
            if_kept=self._in_users_lines(if_kept, sources),
            if_dropped=self._in_users_lines(if_dropped, sources),
            named=named and self._in_users_lines([named], sources)[0],
            shown=shown and self._users_line(shown.location, sources),
            is_beside_the_point=bool(repair and ranking.is_beside_the_point(repair.candidate.kind, evidence)),
        )

    def _tell_best(self, program: Program, evidence: Evidence, verdict: Verdict, is_last_chance: bool) -> None:
        """Names the likeliest line so far. Where the error merely shows is worth saying only before the search."""
        if not self._is_first_round:
            return
        ranked = ranking.without_repair(program, as_of_the_test(evidence), verdict.failure, None)
        if is_last_chance or ranked[0].kind is not WRONG_OUTPUT:
            self._news.best_of(ranked)

    def _analyze(self, program: Program, case: Case) -> Evidence:
        """Runs phase 1. The evidence that it returns may be of a small stand-in for the case."""
        # If the kernel's results decide the output's size, a wrong size is a matter of values after all.
        if case.output_mismatch and is_sized_by_data(program, case.output_mismatch.position):
            case = replace(case, output_mismatch=None)
        with self.progress.activity(say("Phase 1: analysing the error")):
            evidence = analyze_and_shrink(self.backend, program, case, self.progress)
        self._done("analysis", _analysis_summary(evidence.full_size or evidence))
        if evidence.full_size:
            self.report.notes.append(describe_stand_in(evidence))
        return evidence

    def _find_suspects(self, sources: Sources, evidence: Evidence) -> None:
        """Runs phase 2, with what the run showed."""
        is_traced = self.backend.is_emulated
        observed = Observed(
            evidence.signature,
            evidence.findings,
            finished=is_traced and evidence.statistics is not None and not evidence.stopped,
            run=evidence.baseline if is_traced else None,
            case=evidence.case,
        )
        reviewed = self._review(sources, observed)
        evidence.suspects = reviewed.new_suspects
        self._done("review", _review_summary(reviewed.suspects))

    def _review(self, sources: Sources, observed: Observed | None) -> ReviewResult:
        reviewed = review(self._ahead.subject_of(sources), observed)
        if self._is_first_round:
            self.report.take_review(reviewed)
        return reviewed

    def _reason_to_skip_values(self, evidence: Evidence) -> Message | None:
        """Returns why phases 3 and 4 would add nothing, if that is so."""
        if self.all_phases:
            return None
        if mismatch := evidence.case.output_mismatch:
            if mismatch.what == "shape":
                return say("they study values, and it is the shape that is wrong")
            return say("they study values, and it is the type that is wrong")
        for finding in evidence.findings:
            if finding.confirmed:
                return say("the cause is already confirmed ({kind})", kind=finding.kind.name)
        if evidence.stopped:
            return say("the kernel stops before it has an output")
        return None

    def _isolate(self, program: Program, evidence: Evidence) -> None:
        """Runs phase 3."""
        with self.progress.activity(say("Phase 3: changing one thing at a time")):
            if self.all_phases:
                run_experiments(self.backend, program, evidence, EXPERIMENTS)
            else:
                run_relevant_experiments(self.backend, program, evidence)
            if self._is_first_round:
                save_reproducer(self.backend, evidence, self.report)
        self._done("isolation", listed(_experiment_summary(experiment) for experiment in evidence.experiments))

    def _probe(self, program: Program, evidence: Evidence) -> None:
        """Runs phase 4."""
        with self.progress.activity(say("Phase 4: probing the kernel")):
            found = localize(self.backend, program, evidence)
        evidence.probes, evidence.unaligned = found.probes, found.unaligned
        # The emulator has better evidence of rounding than dumps can give.
        if found.rounding and not self.backend.is_emulated:
            evidence.findings.append(found.rounding)
        self._done("probes", found.summary)

    def _needs_trace(self, evidence: Evidence) -> bool:
        if not self.backend.is_emulated or not evidence.baseline.launches:
            return False
        is_explained = evidence.case.output_mismatch or any(finding.confirmed for finding in evidence.findings)
        return not is_explained or evidence.in_program_order is not None

    def _trace(self, program: Program, evidence: Evidence) -> None:
        """Adds what only the emulator can show of phase 4: the lines that ran, and every value on the way."""
        if not self._needs_trace(evidence):
            return
        with self.progress.activity(say("Phase 4: following the wrong values")):
            traced = trace(self.backend, program, evidence)
            evidence.findings += too_few_blocks(self.backend, program, evidence)
            evidence.findings += strided_inputs(self.backend, program, evidence)
        if traced:
            evidence.idle_lines, evidence.departure = traced.idle_lines(), find_departure(traced)
            evidence.line_values = StepWording(traced).by_line()
            if evidence.departure and evidence.departure.finding.kind is CUBE_ACCUMULATE:
                (evidence.full_size or evidence).signature.add(Mark.WRONG_TERMS)
            contrast_with_neighbour(self.backend, traced, evidence)
            complete_provenance(self.backend, program, evidence, traced)

    def _repair(
        self, program: Program, evidence: Evidence, verdict: Verdict, earlier: list[PatchStep]
    ) -> Repair | None:
        """Runs phase 5."""
        with self.progress.activity(say("Phase 5: looking for a repair")):
            attempt = Repairer(
                self.backend,
                program,
                evidence,
                verdict.results,
                self.search_seconds,
                self.surroundings,
                earlier,
                self.progress,
            ).attempt()
        self._done("repair", _repair_summary(attempt, self.search_seconds))
        for refused in attempt.refused[:_MOST_REFUSALS]:
            place = self._users_line(refused.candidate.location, program.sources)
            refusal = ranking.describe_refusal(refused)
            self.report.notes.append(say("At {place}: {refusal}", place=place.short, refusal=refusal))
        return attempt.repair

    def _record(self, program: Program, evidence: Evidence) -> None:
        """Enters a round's evidence in the report."""
        report = self.report
        report.worked_cases += [name for name in matching_cases(evidence.signature) if name not in report.worked_cases]
        if self._is_first_round:
            report.take_analysis(evidence)
            report.experiments, report.probes = evidence.experiments, evidence.probes
            report.line_scores, report.line_values = evidence.line_scores, evidence.line_values
        add_drawings(report.drawings, program, evidence, self.backend.chip)
        if not report.drawings.timelines and (timelines := record_timelines(self.backend, program.sources, evidence)):
            report.drawings.timelines = draw_timelines(timelines)

    def _note_the_limit(self, failing: int) -> None:
        stopped = say_count(
            "Stopped after {rounds} rounds with {count} test still failing.",
            "Stopped after {rounds} rounds with {count} tests still failing.",
            failing,
            rounds=MOST_ROUNDS,
        )
        self.report.notes.append(sentences(stopped, say("If the patch is right, apply it and debug again.")))

    @property
    def _number(self) -> int:
        """The number of the current round. Where nothing fails there is none, and phases are listed under 1."""
        return max(self.report.rounds, 1)

    @property
    def _is_first_round(self) -> bool:
        return self._number == 1

    def _done(self, phase: Phase, summary: Message) -> None:
        self.report.phases.append(PhaseRun(self._number, phase, ran=True, summary=summary))

    def _skip(self, phases: tuple[Phase, ...], reason: Message) -> None:
        self.report.phases += [PhaseRun(self._number, phase, ran=False, summary=reason) for phase in phases]

    def _users_line(self, location: Location, sources: Sources) -> Location:
        return original_location(location, self.backend.sources, sources)

    def _in_users_lines(self, findings: list[Finding], sources: Sources) -> list[Finding]:
        """Moves findings from a round's patched sources to the lines that the user has."""
        return [finding.moved(lambda place: self._users_line(place, sources)) for finding in findings]


def _shown_at_fault(evidence: Evidence, findings: list[Finding]) -> Finding | None:
    """Returns what needs no edit to be blamed: an overrun that does harm, the departure, or else a race."""
    errors = [finding for finding in findings if finding.severity == "error"]
    overruns = (finding for finding in errors if finding.kind is UB_BOUNDS)
    departures = [evidence.departure.finding] if evidence.departure else []
    races = (finding for finding in errors if finding.kind in RACES)
    return next(chain(overruns, departures, races), None)


def _analysis_summary(evidence: Evidence) -> Message:
    if evidence.stopped:
        return say("the kernel stops before it finishes")
    if evidence.case.output_mismatch:
        return evidence.case.output_mismatch.description
    if figures := evidence.statistics:
        return say("{wrong} of {total} elements are wrong", wrong=figures.mismatches, total=figures.elements)
    return evidence.baseline.reason or say("no comparison with a tensor was seen, so there are no statistics")


def _review_summary(suspects: list[Finding]) -> Message:
    if not suspects:
        return say("0 suspects")
    return say_count(
        "{count} suspect, the likeliest at {place}",
        "{count} suspects, the likeliest at {place}",
        len(suspects),
        place=suspects[0].location.short,
    )


def _experiment_summary(experiment: Experiment) -> Message:
    if experiment.skipped:
        return say("{experiment} skipped", experiment=word(experiment.name))
    return say("{experiment} {outcome}", experiment=word(experiment.name), outcome=word(experiment.outcome))


def _repair_summary(attempt: Attempt, seconds: float) -> Message:
    candidates = say_count("{count} candidate", "{count} candidates", attempt.tried)
    if attempt.repair and attempt.repair.is_as_wrong:
        return say(
            "{candidates} tried; one removes a hazard, and the case is as wrong as before", candidates=candidates
        )
    if attempt.repair and attempt.repair.is_partial_fix:
        return say("{candidates} tried; one helps, and none mends the case", candidates=candidates)
    if attempt.repair:
        verification = word(attempt.repair.proof.verification)
        return say("{candidates} tried; the patch is {verification}", candidates=candidates, verification=verification)
    if attempt.is_budget_spent:
        tried = say(
            "{candidates} tried in {seconds:g} s (see --search-seconds)", candidates=candidates, seconds=seconds
        )
    else:
        tried = say("{candidates} tried", candidates=candidates)
    if attempt.refused:
        return say("none of {tried} removes the failure and survives the proof", tried=tried)
    return say("none of {tried} removes the failure", tried=tried)
