"""Tries a patch on every axis, at sizes around the kernel's own tiles and chunks.

A size that passed before must still pass. One that failed before must pass too if the operator is plainly meant
for it. size_plan.py chooses the shapes, and size_results.py says which failures count.
"""

import math
from dataclasses import replace

from ....core.case import Variation
from ....core.messages import Message, say, say_count, verbatim
from .axes import Shapes, elements_of
from .challenges import Arena, Attack, Challenge, ChallengeResult, judge_results
from .checks import Criterion
from .edit_scope import EditScope
from .prices import PER_CALL, SECONDS_PER_CHECK, price_of
from .size_plan import CHEAP_ELEMENTS, plan_shapes, shapes_around_tiles
from .size_results import ShapeResults, shapes_of
from .size_space import SizeSpace

# Sizes are tried in waves, each at most this much larger than the last, so that the price of the next can be predicted.
_GROWTH = 16
_QUICK_SECONDS = 2 * PER_CALL  # a call that costs less shows only its overhead
_FEWEST = 6  # so many of the plan's first shapes are tried however slow the operator is


def try_shapes(arena: Arena, model: Challenge, space: SizeSpace) -> ShapeResults:
    """Runs `model` in the planned shapes, in their order, until the budget is spent or one shows a regression."""
    if not space.can_vary:
        return ShapeResults(space, model.is_judged, [])
    pending = plan_shapes(space)
    smallest = sorted(pending, key=elements_of)[:2]  # they show what a call costs at the least
    wave = list(dict.fromkeys([*pending[:_FEWEST], *shapes_around_tiles(space), *smallest]))
    free = len(wave)  # the first wave is not paid for
    results: list[ChallengeResult] = []
    while wave and not any(result.is_regression for result in results):
        results += arena.compare([_in_shapes(model, shapes, space.domain.own) for shapes in wave])
        pending = [shapes for shapes in pending if shapes not in wave]
        seconds_left = SECONDS_PER_CHECK - sum(_price(result) for result in results[free:])
        wave = _affordable(pending, seconds_left, results, space)
    return ShapeResults(space, model.is_judged, results)


def judge_shapes(shapes: ShapeResults, scope: EditScope, is_reference_sound: bool) -> Attack:
    """Returns the check of nearby shapes. It passes only if a reference has seen some other shape to be right."""
    criterion = Criterion.NEARBY_SHAPES
    if not shapes.space.can_vary:
        return Attack(criterion.not_checked(say("the inputs have no size to vary")))
    attack = judge_results(criterion, shapes.results, shapes.owed(scope, is_reference_sound), _summary(shapes.passing))
    if attack.check.failed:
        return attack
    if size := shapes.hard_coded_size(scope):
        detail = say(
            "the patch holds the test's size {size} as a number, and no other size was seen to pass", size=size
        )
        return replace(attack, check=criterion.failed(detail))
    if not shapes.passing or not shapes.is_judged:
        reasons = [shapes.space.case.no_reference, *(result.after.reason for result in shapes.results)]
        reason = next((reason for reason in reasons if reason), say("no other size passes"))
        return replace(attack, check=criterion.not_checked(reason))
    return attack


def _in_shapes(model: Challenge, shapes: Shapes, own: Shapes) -> Challenge:
    """Returns the challenge in other shapes. It is labelled with the largest that differs from the case's own."""
    changed = [shape for shape, old in zip(shapes, own, strict=True) if shape != old]
    variation = replace(model.variation or Variation(), shapes=shapes)
    return replace(model, variation=variation, label=verbatim(list(max(changed, key=math.prod))))


def _price(result: ChallengeResult) -> float:
    return price_of(result.after, elements_of(shapes_of(result)))


def _affordable(
    pending: list[Shapes], seconds_left: float, results: list[ChallengeResult], space: SizeSpace
) -> list[Shapes]:
    """Returns the next wave. Each call's price is predicted from that of the largest which has run to its end."""
    ended = [result for result in results if result.after.launches and not result.after.is_hazardous]
    prices = [(elements_of(shapes_of(result)), _price(result)) for result in ended]
    own_elements = elements_of(space.domain.own)
    largest_elements, largest_seconds = max([*prices, (own_elements, price_of(space.after, own_elements))])
    overhead = min([largest_seconds, *(seconds for _, seconds in prices)])
    wave = []
    for shapes in pending:
        growth = elements_of(shapes) / largest_elements
        if largest_seconds < _QUICK_SECONDS and elements_of(shapes) <= CHEAP_ELEMENTS:
            cost = overhead
        else:
            cost = max(overhead, largest_seconds * growth)
        is_predictable = growth <= _GROWTH or cost == overhead
        if is_predictable and cost <= seconds_left:
            wave.append(shapes)
            seconds_left -= cost
    return wave


def _summary(passing: list[ChallengeResult]) -> Message:
    """Says how many shapes pass, and names the smallest and the largest."""
    if not passing:
        return say("0 shapes")
    by_size = sorted(passing, key=lambda result: elements_of(shapes_of(result)))
    smallest, largest = by_size[0].challenge.label, by_size[-1].challenge.label
    if smallest == largest:
        return say_count("{count} shape, {shape}", "{count} shapes, {shape}", len(passing), shape=smallest)
    return say("{count} shapes, {smallest} to {largest}", count=len(passing), smallest=smallest, largest=largest)
