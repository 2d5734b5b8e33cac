"""Tries a patch on the outputs that the failing case is not about, since mending one may break another."""

from collections.abc import Collection, Iterator, Sequence

from ....core.case import Case, Variation
from ....core.trial import TestResult
from . import sizes, values
from .challenges import Arena, Attack, Challenge
from .checks import Criterion
from .edit_scope import EditScope

_NAME = Criterion.OTHER_OUTPUTS


def attacks(
    arena: Arena, cases: Sequence[Case], tests: Sequence[TestResult], numbers: Collection[float]
) -> Iterator[Attack]:
    """Each case is one output of the same call, with the test's reference for it."""
    for case in cases:
        own = Challenge(case, None)
        (run,), (before,) = arena.after([own], detail=True), arena.before([own], detail=True)
        # The patch is not about this output, so whatever error it has in the test's own call is allowed to stay.
        model = Challenge(case, Variation(redraws=True), "other values of that range", slack=2 * run.departure)
        (redrawn,) = arena.tried([model])
        is_replay_sound = not redrawn.fails
        on_sizes = sizes.Sizes(arena, model, [run, before], tests, numbers).attack(EditScope(), is_replay_sound)
        for attack in (on_sizes, values.other_values(arena, model, run, EditScope(), is_replay_sound)):
            if attack.check.passed is False:
                attack.check = _NAME.failed(f"{run.name}: {attack.check.detail}")
                yield attack
        yield Attack(_NAME.passed("right on other shapes and values too"))
