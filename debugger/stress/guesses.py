"""Mistaken readings of an operator's arguments, under which the reference might give a wrong result that was seen."""

from collections.abc import Iterator
from itertools import combinations, permutations
from typing import Literal

from ...core.kinds.stress import (
    BACKWARD_ARGUMENT,
    IGNORED_PARAMETER,
    PARAMETER_AT_ZERO,
    SWAPPED_OPERANDS,
    SWAPPED_PARAMETERS,
)
from ...core.messages import Message, say
from ...core.sample import ExampleCall, Guess, Sample

# Forward functions whose backward needs their output, and their inverses.
_INVERSES = {"sigmoid": "logit", "tanh": "atanh", "exp": "log", "sqrt": "square"}
_WRONGLY_SAVED: dict[Literal["input", "output", "output twice"], Message] = {
    "input": say("The backward pass is given the input where it needs the output"),
    "output": say("The backward pass is given the output where it needs the input"),
    "output twice": say("The backward pass takes the saved output for the input"),
}
_CLIPPED: dict[Literal["min", "max"], Message] = {
    "max": say("The result is also clipped above 0, as by an upper bound left at zero"),
    "min": say("The result is also clipped below 0, as by a lower bound left at zero"),
}


def guesses_for(example: ExampleCall, sample: Sample) -> Iterator[Guess]:
    """Yields the guesses in the order in which they are tried. The first that fits is reported."""
    if sample.mode == "gradients":
        for saved, description in _WRONGLY_SAVED.items():
            yield Guess(BACKWARD_ARGUMENT, description, identity=("saved", saved), saved=saved)
    yield from _about_operands(sample)
    yield from _about_scalars(example, dict(example.scalars) | dict(sample.scalars))
    for clip, description in _CLIPPED.items():
        yield Guess(PARAMETER_AT_ZERO, description, identity=("clipped", clip), clip=clip)
    if len(sample.data) > 1:
        yield from _about_backward_operators(sample)


def _about_operands(sample: Sample) -> Iterator[Guess]:
    operands = sample.operands
    for first, second in combinations(sample.data, 2):
        if operands[first].shape == operands[second].shape:
            order = list(range(len(operands)))
            order[first], order[second] = second, first
            yield Guess(
                SWAPPED_OPERANDS,
                say("{first} and {second} are swapped", first=operands[first].name, second=operands[second].name),
                identity=("swapped", operands[first].name, operands[second].name),
                order=tuple(order),
            )
    for meant, used in permutations(sample.data, 2):
        if operands[meant].shape == operands[used].shape:
            order = list(range(len(operands)))
            order[meant] = used
            yield Guess(
                SWAPPED_OPERANDS,
                say("{used} is used in place of {meant}", used=operands[used].name, meant=operands[meant].name),
                identity=("replaced", operands[meant].name, operands[used].name),
                order=tuple(order),
            )


def _about_scalars(example: ExampleCall, values: dict[str, float | None]) -> Iterator[Guess]:
    for first, second in combinations(values, 2):
        yield Guess(
            SWAPPED_PARAMETERS,
            say("{first} and {second} are swapped", first=first, second=second),
            identity=("swapped", first, second),
            scalars=((first, values[second]), (second, values[first])),
        )
    for name, value in values.items():
        usual_values = [usual for other, usual in (*example.defaults, *example.scalars) if other == name]
        for usual in dict.fromkeys(usual_values):
            if usual != value:
                yield _ignored(name, usual, shown=usual)
    for name, value in values.items():
        if value != 0:
            description = say("{name} is left at 0", name=name)
            yield Guess(PARAMETER_AT_ZERO, description, identity=("zero", name), scalars=((name, 0.0),))
        if value != 1:
            yield _ignored(name, 1.0, shown=1)
    for meant, used in permutations(values, 2):
        yield Guess(
            SWAPPED_PARAMETERS,
            say("{used} is used in place of {meant}", used=used, meant=meant),
            identity=("replaced", meant, used),
            scalars=((meant, values[used]),),
        )


def _ignored(name: str, value: float | None, shown: float | None) -> Guess:
    description = say("{name} is ignored, as if it were {value}", name=name, value=shown)
    return Guess(IGNORED_PARAMETER, description, identity=("ignored", name, value), scalars=((name, value),))


def _about_backward_operators(sample: Sample) -> Iterator[Guess]:
    """Yields guesses for an operator that is itself a backward pass, and so takes a gradient and a saved tensor."""
    for at in sample.data:
        name = sample.operands[at].name
        for forward, inverse in _INVERSES.items():
            yield Guess(
                BACKWARD_ARGUMENT,
                say("{name} is taken for the input of {function}, and is its output", name=name, function=forward),
                identity=("through", name, forward),
                through=(at, forward),
            )
            yield Guess(
                BACKWARD_ARGUMENT,
                say("{name} is taken for the output of {function}, and is its input", name=name, function=forward),
                identity=("through", name, inverse),
                through=(at, inverse),
            )
