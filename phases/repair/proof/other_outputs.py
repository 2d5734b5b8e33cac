"""Tries a patch on the outputs that the failing case is not about, since fixing one may break another."""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import replace

from ....core.case import Case
from ....core.messages import say
from ....core.trial import TestResult
from .challenges import Arena, Attack, Challenge
from .checks import Criterion
from .edit_scope import EditScope
from .size_space import SizeSpace
from .sizes import judge_shapes, try_shapes
from .values import other_values, redrawn

_ROOM = 2  # other inputs may have so many times the error that the test's own call has


def other_outputs(
    arena: Arena, cases: Sequence[Case], tests: Sequence[TestResult], numbers: Collection[float]
) -> Iterator[Attack]:
    """Yields the checks of other shapes and values for each case, which is one output with the test's reference."""
    for case in cases:
        own = Challenge(case, None)
        (after,) = arena.after([own], detail=True)
        (before,) = arena.before([own], detail=True)
        # The patch is not about this output, so whatever error it has in the test's own call is allowed to stay.
        model = redrawn(case, slack=_ROOM * after.departure)
        (fresh,) = arena.compare([model])
        is_reference_sound = not fresh.fails
        space = SizeSpace(case, after=after, before=before, tests=tests, numbers=numbers, cores=arena.backend.cores)
        on_shapes = judge_shapes(try_shapes(arena, model, space), EditScope(), is_reference_sound)
        on_values = other_values(arena, model, after, EditScope(), is_reference_sound)
        for attack in (on_shapes, on_values):
            if attack.check.failed:
                detail = say("{output}: {detail}", output=after.name, detail=attack.check.detail)
                yield replace(attack, check=Criterion.OTHER_OUTPUTS.failed(detail))
        yield Attack(Criterion.OTHER_OUTPUTS.passed(say("right on other shapes and values too")))
