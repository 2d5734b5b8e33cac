"""The details of the phases, for the terminal."""

from rich.text import Text

from ...core.evidence import Experiment, ProbeResult
from ...core.messages import NOTHING, Message, say, sentences
from ..report.model import Report
from ..report.words import word
from .excerpts import phase_outcome, shared_baseline, up_to_first_wrong
from .lineage import provenance_rows, share_rows
from .page import Page, plain
from .wrapping import padded

# By whether it matches, where None means that it is not known.
_PROBE_RESULTS = {True: (say("ok"), "green"), False: (say("WRONG"), "red"), None: ("-", "dim")}
_NAME_WIDTH = 8


def print_lineage(page: Page, report: Report) -> None:
    # `debug` has given the element's history in one line, and the first error says if nothing wrote it.
    if (provenance := report.provenance) and not report.phases:
        has_first_error = report.analysis is not None and report.analysis.first_error is not None
        if provenance.steps or not has_first_error:
            page.heading(say("Where element {index} came from", index=provenance.element))
            page.table(provenance_rows(provenance))
    if rows := share_rows(report.rounding):
        page.heading(say("Rounding error"), say("(of the wrong elements, by line)"))
        page.table(rows)


def print_phases(page: Page, report: Report) -> None:
    for number in sorted({phase.round for phase in report.phases}):
        page.heading(say("Phases"), say("(round {number})", number=number) if report.rounds > 1 else NOTHING)
        page.table(
            (f"{phase.number} {word(phase.name)}", plain(phase_outcome(phase), "" if phase.ran else "dim"))
            for phase in report.phases
            if phase.round == number
        )


def print_experiments(page: Page, report: Report) -> None:
    if not report.experiments:
        return
    baseline = shared_baseline(report.experiments)
    page.heading(say("Experiments"), say("(baseline: {baseline})", baseline=baseline) if baseline else NOTHING)
    rows = []
    for experiment in report.experiments:
        # Under `debug`, the table of phases has given the outcomes.
        name = word(experiment.name)
        label = name if report.phases else f"{padded(name, _NAME_WIDTH)} {word(experiment.outcome)}"
        rows.append((label, _conclusion(experiment)))
    page.table(rows)


def _conclusion(experiment: Experiment) -> Message:
    if not experiment.ruled_out:
        return experiment.conclusion
    return sentences(experiment.conclusion, say("Ruled out: {causes}.", causes=experiment.ruled_out))


def print_probes(page: Page, report: Report) -> None:
    probes = [probe for probe in report.probes if probe.matches is not None or not report.phases]
    if probes:
        legend = say("(ok: the step did what its line says, though the line itself may be mistaken)")
        page.heading(say("Probes"), legend)
        page.table(_probe_row(probe) for probe in up_to_first_wrong(probes))


def _probe_row(probe: ProbeResult) -> tuple[Text, Message]:
    place = say("line {line} desc {desc}", line=probe.location.line, desc=probe.desc)
    label = Text.assemble(plain(place), " ", plain(*_PROBE_RESULTS[probe.matches]))
    return label, say("{tensor} {note}", tensor=probe.tensor or probe.step, note=probe.note)
