"""Tries a patch on other values: new ones like the test's, and those of another sign or size.

What passed before must still pass. An edit of the formula that was found by trial must also give no finite, wrong
result on values of another sign or size. NaN and Inf there are only doubts, since formulas overflow, and so is any
failure under a patch that leaves the formula alone.
"""

from dataclasses import dataclass, replace

from ....core.case import Case, Variation
from ....core.messages import Message, say
from ....core.trial import Outcome
from .challenges import Arena, Attack, Challenge, judge_results
from .checks import Criterion
from .edit_scope import EditScope
from .prices import SECONDS_PER_CHECK, price_of

_LARGE, _HUGE = 16.0, 256.0
_SMALL, _TINY = 2.0**-5, 2.0**-10  # the second brings a variance down to where an epsilon matters
_SHIFT = 2.0  # typical values, which leaves few on the other side of zero
_MOST_INPUTS = 4  # that change sign one at a time
_FEWEST = 3  # so many trials are made however slow the operator is


@dataclass(frozen=True)
class Reseeded:
    """What the failing test did with the patch, under another seed."""

    passes: bool
    has_other_inputs: bool  # false if the test's inputs are fixed


@dataclass(frozen=True)
class _OtherValues:
    label: Message
    variation: Variation
    is_usual: bool = True  # any right formula can be expected to bear it


def redrawn(case: Case, slack: float) -> Challenge:
    """Returns the case with new values that are spread as its own are. Every other challenge of it is a variant."""
    label = say("other values of that range")
    return Challenge(case, Variation(redraws=True), label, is_judged=not case.no_reference, slack=slack)


def affordable_trials(case: Case, own: Outcome) -> int:
    """Returns how many calls like this run of the case a check may make."""
    return max(_FEWEST, int(SECONDS_PER_CHECK / price_of(own, case.size)))


def fresh_inputs(
    arena: Arena, model: Challenge, own: Outcome, scope: EditScope, reseeded: Reseeded
) -> tuple[Attack, bool]:
    """Returns the check, and whether the reference can be trusted for inputs that the test did not make.

    `model` is the redrawn case, and `own` the patched run of the case itself.
    """
    criterion = Criterion.FRESH_INPUTS
    if not reseeded.passes:
        return Attack(criterion.failed(say("the failing case fails with other random values"))), True
    by_the_test = Attack(criterion.passed(say("the failing case with other random values")))
    if reason := model.case.no_reference:
        if reseeded.has_other_inputs:
            return by_the_test, True
        if scope.is_by_trial and _has_constant_inputs(own):
            detail = say(
                "each input of the test is one constant, which many wrong edits fit, and {reason}", reason=reason
            )
            return Attack(criterion.failed(detail)), True
        return Attack(criterion.not_checked(say("the test's inputs are fixed, and {reason}", reason=reason))), True

    (result,) = arena.compare([model])
    if result.fails:
        if reseeded.has_other_inputs and own.unread and not result.is_regression:
            # An input that the reference does not read may have been computed from the others.
            return by_the_test, False
        check = criterion.failed(say("it fails on {values}", values=model.label))
        return Attack(check, refutes=result.is_regression, counterexamples=[model]), True
    if reseeded.has_other_inputs:
        return by_the_test, True
    if not result.passes:
        return Attack(criterion.not_checked(say("the test's inputs are fixed, and others were refused"))), True
    return Attack(criterion.passed(say("other values in place of the test's fixed ones"))), True


def _has_constant_inputs(run: Outcome) -> bool:
    """Tells whether the call has data to read, and each input of it repeats one value."""
    arrays = [array for position, array in enumerate(run.inputs.values()) if position not in run.written and array.size]
    return bool(arrays) and all((array == array[0]).all() for array in arrays)


def other_values(arena: Arena, model: Challenge, own: Outcome, scope: EditScope, is_reference_sound: bool) -> Attack:
    """Returns the check of other signs and sizes. `own` is the patched run of the case itself."""
    criterion, case = Criterion.OTHER_VALUES, model.case
    plan = _plan(case, own)[: affordable_trials(case, own)]
    results = arena.compare([replace(model, variation=values.variation, label=values.label) for values in plan])
    owed = []
    if scope.changes_formula and is_reference_sound:
        usual = [result for result, values in zip(results, plan, strict=True) if values.is_usual]
        owed = [result for result in usual if result.has_wrong_numbers]
    attack = judge_results(criterion, results, owed, say("other signs, larger and smaller, shifted, and zeros"))
    if attack.check.failed:
        return attack
    if not is_reference_sound:
        reason = say("the inputs seem to depend on each other, so the reference cannot be trusted for others")
        return Attack(criterion.not_checked(reason))
    if not results:
        if scope.changes_formula and any("float" in case.inputs[position].dtype for position in own.unread):
            return Attack(criterion.not_checked(say("the recorded reference does not read the inputs themselves")))
        return Attack(criterion.passed(say("there is no input of real numbers to change")))
    if not any(result.is_valid for result in results):
        return Attack(criterion.not_checked(case.no_reference or results[0].after.reason))
    return attack


def _plan(case: Case, own: Outcome) -> list[_OtherValues]:
    """Lists the values to try. Those that break most wrong formulas come first, as a slow operator gets only a few."""
    reals = [at for at, tensor in enumerate(case.inputs) if "float" in tensor.dtype and at not in own.unread]
    if not reals:
        return []
    names = list(own.inputs)
    one_at_a_time = []
    for position in reals[:_MOST_INPUTS]:
        label = say("both signs in {input}", input=names[position]) if names else say("both signs in an input")
        one_at_a_time.append(_OtherValues(label, Variation(redraws=True, mixes_signs=True, only=position)))
    # Huge values are owed only to a formula with a large number of its own, such as a far bound.
    sizes = {size for tensor in case.inputs for size in tensor.shape}
    has_far_bound = any(abs(number) > _LARGE / 2 and number not in sizes for number in case.numbers)
    return [
        _with_both_signs(_LARGE),
        _scaled(_TINY),
        _OtherValues(say("shifted values"), Variation(redraws=True, shift=_SHIFT)),
        *one_at_a_time,
        _OtherValues(say("negative values"), Variation(redraws=True, shift=_SHIFT, scale=-1.0)),
        _scaled(_LARGE),
        _scaled(_SMALL),
        replace(_with_both_signs(_HUGE), is_usual=has_far_bound),
        _OtherValues(say("a row of zeros"), Variation(redraws=True, zero_row=True), is_usual=False),
    ]


def _scaled(scale: float) -> _OtherValues:
    variation = Variation(redraws=True, scale=scale)
    if scale < 1:
        return _OtherValues(say("{factor:g} times as small", factor=1 / scale), variation)
    return _OtherValues(say("{factor:g} times as large", factor=scale), variation)


def _with_both_signs(scale: float) -> _OtherValues:
    label = say("both signs, {factor:g} times as large", factor=scale)
    return _OtherValues(label, Variation(redraws=True, mixes_signs=True, scale=scale))
