"""A recipe is a recorded computation, such as a test's reference, that can be run again on other inputs."""

import math
import pickle
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import torch

from .op_graph import (
    MAX_ESCAPES,
    SAME_VALUES,
    Origin,
    TensorNode,
    reaches,
)
from .tensors import leaves, map_leaves

_MAX_STEPS = 512


class NotReplayable(Exception):
    pass


class DrawsRandomNumbers(NotReplayable):
    pass


@dataclass(frozen=True)
class Ref:
    step: int


@dataclass(frozen=True)
class Input:
    index: int
    device: torch.device
    dtype: torch.dtype | None  # None: that of the input itself


@dataclass(frozen=True)
class Constant:
    value: torch.Tensor
    device: torch.device


@dataclass(frozen=True)
class Apply:
    function: Callable[..., Any]
    arguments: tuple[Any, Any]
    position: int | None
    is_one_of_several: bool

    @property
    def name(self) -> str:
        return getattr(self.function, "__name__", "step").strip("_")

    @property
    def computes(self) -> bool:
        return self.name not in SAME_VALUES


@dataclass
class Recipe:
    """A straight-line program from some tensors to one."""

    steps: list[Input | Constant | Apply]

    @property
    def inputs(self) -> set[int]:
        return {step.index for step in self.steps if isinstance(step, Input)}

    @property
    def numbers(self) -> list[float]:
        calls = [step.arguments for step in self.steps if isinstance(step, Apply)]
        return leaves(map_leaves(calls, torch.Size, tuple), (int, float))

    def __call__(self, inputs: Sequence[torch.Tensor]) -> torch.Tensor:
        return self.values(inputs)[-1]

    def values(self, inputs: Sequence[torch.Tensor]) -> list[torch.Tensor]:
        values: list[torch.Tensor] = []
        for step in self.steps:
            if isinstance(step, Input):
                values.append(inputs[step.index].to(step.device, step.dtype, copy=True))
            elif isinstance(step, Constant):
                values.append(step.value.to(step.device, copy=True))
            else:
                args, kwargs = map_leaves(step.arguments, Ref, lambda ref: values[ref.step])
                result = step.function(*args, **kwargs)
                values.append(args[0] if step.position is None else leaves(result)[step.position])
        return values


def may_derive_from(number: float, argument: float) -> bool:
    """Tells whether a number in a recipe could have been computed from an argument, as `1 - momentum` is."""
    x = argument
    derived = (1 - x, 1 + x, -x, x * x, 2 * x, x / 2, 1 / (x or 1), abs(x) ** 0.5)
    return number != argument and any(math.isclose(number, other) for other in derived)


def bind_twins(recipe: Recipe, inputs: Sequence[torch.Tensor]) -> Recipe:
    """Makes the recipe read an input in place of a constant with the same values, as it is or transposed.

    `Model` and `ModelNew` each hold a weight of their own, and only its values show that it is one and the same.
    A tensor that is all one value shows nothing.
    """
    steps: list[Input | Constant | Apply] = []
    moved: list[Ref] = []
    for step in recipe.steps:
        twins = list(_twins(step.value, inputs)) if isinstance(step, Constant) else []
        if isinstance(step, Constant) and len(twins) == 1:
            index, is_transposed = twins[0]
            steps.append(Input(index, step.device, None))
            if is_transposed:
                steps.append(Apply(torch.Tensor.t, ((Ref(len(steps) - 1),), {}), 0, False))
        elif isinstance(step, Apply):
            steps.append(replace(step, arguments=map_leaves(step.arguments, Ref, lambda ref: moved[ref.step])))
        else:
            steps.append(step)
        moved.append(Ref(len(steps) - 1))
    return Recipe(steps)


def _twins(constant: torch.Tensor, inputs: Sequence[torch.Tensor]) -> Iterator[tuple[int, bool]]:
    if not constant.is_floating_point() or not constant.numel() or (constant == constant.flatten()[0]).all():
        return
    for index, tensor in enumerate(inputs):
        if tensor.dtype == constant.dtype and torch.equal(tensor, constant):
            yield index, False
        elif tensor.dtype == constant.dtype and tensor.dim() == 2 and torch.equal(tensor.t(), constant):
            yield index, True


def make_recipe(result: Origin, bound: Mapping[int, tuple[int, torch.dtype]], escapes: Sequence[Origin] = ()) -> Recipe:
    """`bound` maps the id of an origin to the index and dtype of the input that it stands for."""
    if len(escapes) > MAX_ESCAPES or any(reaches(origin, bound) for origin in escapes):
        raise NotReplayable("the test turns input values into Python numbers or numpy arrays")
    recipe, done = Recipe([]), {}

    def visit(origin: Origin) -> Ref:
        if id(origin) in done:
            return done[id(origin)]
        if id(origin) in bound:
            index, dtype = bound[id(origin)]
            recipe.steps.append(Input(index, origin.device, None if origin.dtype == dtype else origin.dtype))
        elif isinstance(origin, torch.Tensor):
            recipe.steps.append(Constant(origin.detach().cpu(), origin.device))
        elif origin.drawn is not None:
            if reaches(origin, bound):
                raise DrawsRandomNumbers("it draws random numbers")
            recipe.steps.append(Constant(origin.drawn.cpu(), origin.device))
        elif origin.function is None or len(done) > _MAX_STEPS:
            raise NotReplayable("it is built in a long loop, or from another call of an operator")
        else:
            arguments = map_leaves(origin.arguments, (TensorNode, torch.Tensor), visit)
            recipe.steps.append(Apply(origin.function, arguments, origin.position, origin.is_one_of_several))
        done[id(origin)] = Ref(len(recipe.steps) - 1)
        return done[id(origin)]

    visit(result)
    if not recipe.inputs:
        raise NotReplayable("the test does not compute it from the inputs with torch")
    try:
        pickle.dumps([step for step in recipe.steps if isinstance(step, Apply)])
    except Exception:
        raise NotReplayable("it uses a function that cannot be saved") from None
    return recipe
