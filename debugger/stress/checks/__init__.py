"""The checks of `stress`. Each is a module of this folder and a row of `CHECKS`."""

from collections.abc import Callable
from dataclasses import dataclass

from ....core.messages import Message
from ..session import StressRun
from . import conventions, dtypes, shapes, stability, tests, values


@dataclass(frozen=True)
class StressCheck:
    """One family of calls to try."""

    # It reports what it finds to the run and returns what it tried, or raises NotApplicable.
    function: Callable[[StressRun], Message]
    share: int  # of the time, in proportion to the calls that it makes and their size


# By the name that `--check` takes, in the order that they run. `conventions` explains what the earlier ones found.
CHECKS = {
    "shapes": StressCheck(shapes.check, share=4),
    "values": StressCheck(values.check, share=1),
    "dtypes": StressCheck(dtypes.check, share=1),
    "conventions": StressCheck(conventions.check, share=1),
    "stability": StressCheck(stability.check, share=2),
    "tests": StressCheck(tests.check, share=2),
}
