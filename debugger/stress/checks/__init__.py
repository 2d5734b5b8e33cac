"""The checks of `stress`. Each is a module of this folder and a row of `CHECKS`."""

from collections.abc import Callable, Collection
from dataclasses import dataclass

from ....core.messages import Message, say
from ....core.progress import Progress
from ...report.stress import CheckRun
from ..run import NotApplicable, OutOfTime, StressRun
from . import conventions, dtypes, shapes, stability, tests, values


@dataclass(frozen=True)
class StressCheck:
    """One family of calls to try."""

    # It reports what it finds to the run and returns what it tried, or raises NotApplicable.
    function: Callable[[StressRun], Message]
    share: int  # of the time; those that make large calls get more


# By the name that `--check` takes, in the order that they run. `conventions` explains what the earlier ones found.
CHECKS = {
    "shapes": StressCheck(shapes.check, share=4),
    "values": StressCheck(values.check, share=1),
    "dtypes": StressCheck(dtypes.check, share=1),
    "conventions": StressCheck(conventions.check, share=1),
    "stability": StressCheck(stability.check, share=2),
    "tests": StressCheck(tests.check, share=2),
}


def run_checks(run: StressRun, chosen: Collection[str], progress: Progress) -> None:
    """Runs the chosen checks, or all if none is chosen. What one leaves of its share goes to the later ones."""
    names = [name for name in CHECKS if name in chosen or not chosen]
    for done, name in enumerate(names):
        run.start_check(name, share=CHECKS[name].share / sum(CHECKS[later].share for later in names[done:]))
        with progress.activity(say("Stress {number} of {total}: {name}", number=done + 1, total=len(names), name=name)):
            run.stress.checks.append(_run_check(run, name))
    # This is known only now, since one check may take over the failure of another.
    for check in run.stress.checks:
        if any(failure.check == check.name for failure in run.stress.failures):
            check.state = "found"


def _run_check(run: StressRun, name: str) -> CheckRun:
    earlier_calls = run.calls
    try:
        check = CheckRun(name, "clear", CHECKS[name].function(run))
    except NotApplicable as refusal:
        check = CheckRun(name, "not-checked", refusal.reason)
    except OutOfTime:
        state = "clear" if run.calls > earlier_calls else "not-checked"
        check = CheckRun(name, state, say("cut short; raise --budget"), is_complete=False)
    check.calls = run.calls - earlier_calls
    return check
