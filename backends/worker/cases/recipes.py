"""A recipe is a recorded computation, such as a test's reference, that can be run again on other inputs."""

import math
import pickle
import pkgutil
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import torch

from ....core.messages import say
from ..errors import WordedError
from .op_graph import MAX_ESCAPES, ORIGIN_TYPES, SAME_VALUES, Origin, depends_on
from .tensors import leaves, map_leaves

_MAX_STEPS = 512  # more come only from a long Python loop, which every trial would have to repeat

# By the id of an origin, the index and the type of the input that it stands for.
Bindings = Mapping[int, tuple[int, torch.dtype]]


class NotReplayable(WordedError):
    """No recipe can be made for a tensor."""


class DrawsRandomNumbers(NotReplayable):
    """The computation mixes its inputs with random numbers, as dropout does."""


@dataclass(frozen=True)
class Ref:
    """In a step's arguments, the value of an earlier step."""

    step: int


@dataclass(frozen=True)
class Input:
    """A step that takes one of the recipe's inputs."""

    index: int
    device: torch.device
    dtype: torch.dtype | None  # None: that of the input itself


@dataclass(frozen=True)
class Constant:
    """A step that gives a tensor which does not depend on the inputs."""

    value: torch.Tensor
    device: torch.device


@dataclass(frozen=True)
class Apply:
    """A step that calls a torch function. Its fields are those of the `TensorNode` that it was made from."""

    function: Callable[..., Any]
    arguments: tuple[Any, Any]
    position: int | None
    is_one_of_several: bool

    @property
    def name(self) -> str:
        return getattr(self.function, "__name__", "step").strip("_")

    @property
    def computes(self) -> bool:
        """Whether it does more than move, copy or cast."""
        return self.name not in SAME_VALUES

    def __reduce__(self) -> tuple[Any, ...]:
        """Saves the function by torch's name for it. Pickle's own names miss wrappers, as of `**` and `max_pool2d`."""
        path = torch.overrides.resolve_name(self.function) or ""
        function = path if path.startswith("torch.") else self.function
        return _loaded_apply, (function, self.arguments, self.position, self.is_one_of_several)


def _loaded_apply(function: str | Callable[..., Any], *fields: Any) -> Apply:
    if isinstance(function, str):
        return Apply(pkgutil.resolve_name(function), *fields)
    return Apply(function, *fields)


RecipeStep = Input | Constant | Apply


@dataclass
class Recipe:
    """A straight-line program from some tensors to one."""

    steps: list[RecipeStep]

    @property
    def inputs(self) -> set[int]:
        """The indices of the inputs that it reads."""
        return {step.index for step in self.steps if isinstance(step, Input)}

    @property
    def calls(self) -> list[Apply]:
        return [step for step in self.steps if isinstance(step, Apply)]

    @property
    def numbers(self) -> list[float]:
        """The plain numbers among the arguments of its calls, those in shapes included."""
        arguments = [step.arguments for step in self.calls]
        return leaves(map_leaves(arguments, torch.Size, tuple), (int, float))

    def __call__(self, inputs: Sequence[torch.Tensor]) -> torch.Tensor:
        return self.values(inputs)[-1]

    def values(self, inputs: Sequence[torch.Tensor]) -> list[torch.Tensor]:
        """Runs the recipe, and returns the value of each step. The inputs stay as they are."""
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

    def with_arguments(self, kinds: tuple[type, ...], change: Callable[[Any], Any]) -> "Recipe":
        """Returns this recipe with `change` applied to each argument of these types."""
        steps: list[RecipeStep] = []
        for step in self.steps:
            if isinstance(step, Apply):
                step = replace(step, arguments=map_leaves(step.arguments, kinds, change))
            steps.append(step)
        return Recipe(steps)


def make_recipe(result: Origin, inputs: Bindings, escapes: Sequence[Origin] = ()) -> Recipe:
    """Returns the steps from the inputs to the result, or raises NotReplayable.

    A value that has escaped into Python comes back as a plain number, which would not follow other inputs. With no
    inputs, the recipe starts from constants alone.
    """
    if len(escapes) > MAX_ESCAPES or any(depends_on(origin, inputs) for origin in escapes):
        raise NotReplayable(say("the test turns input values into Python numbers or numpy arrays"))
    recipe = Recipe([])
    refs: dict[int, Ref] = {}

    def add(origin: Origin) -> Ref:
        if id(origin) in refs:
            return refs[id(origin)]
        if id(origin) in inputs:
            index, dtype = inputs[id(origin)]
            step = Input(index, origin.device, None if origin.dtype == dtype else origin.dtype)
        elif isinstance(origin, torch.Tensor):
            step = Constant(origin.detach().cpu(), origin.device)
        elif origin.drawn is not None:
            if depends_on(origin, inputs):
                raise DrawsRandomNumbers(say("it draws random numbers"))
            step = Constant(origin.drawn.cpu(), origin.device)
        elif origin.function is None or len(refs) > _MAX_STEPS:
            raise NotReplayable(say("it is built in a long loop, or from another call of an operator"))
        else:
            arguments = map_leaves(origin.arguments, ORIGIN_TYPES, add)
            step = Apply(origin.function, arguments, origin.position, origin.is_one_of_several)
        refs[id(origin)] = Ref(len(recipe.steps))
        recipe.steps.append(step)
        return refs[id(origin)]

    add(result)
    if inputs and not recipe.inputs:
        raise NotReplayable(say("the test does not compute it from the inputs with torch"))
    try:
        pickle.dumps(recipe.calls)
    except Exception:
        raise NotReplayable(say("it uses a function that cannot be saved")) from None
    return recipe


def bind_twins(recipe: Recipe, inputs: Sequence[torch.Tensor]) -> Recipe:
    """Makes the recipe read an input in place of a constant with the same values, as it is or transposed.

    `Model` and `ModelNew` each hold a weight of their own, and only its values show that it is one and the same.
    """
    steps: list[RecipeStep] = []
    new_refs: list[Ref] = []  # by the old number of each step
    for step in recipe.steps:
        if isinstance(step, Constant) and len(twins := list(_twins(step.value, inputs))) == 1:
            index, is_transposed = twins[0]
            steps.append(Input(index, step.device, None))
            if is_transposed:
                arguments = ((Ref(len(steps) - 1),), {})
                steps.append(Apply(torch.Tensor.t, arguments, position=0, is_one_of_several=False))
        elif isinstance(step, Apply):
            steps.append(replace(step, arguments=map_leaves(step.arguments, Ref, lambda ref: new_refs[ref.step])))
        else:
            steps.append(step)
        new_refs.append(Ref(len(steps) - 1))
    return Recipe(steps)


def _twins(constant: torch.Tensor, inputs: Sequence[torch.Tensor]) -> Iterator[tuple[int, bool]]:
    """Yields the index of each input with these values, and whether it has them transposed."""
    # A tensor that is all one value may equal an input by chance.
    if not constant.is_floating_point() or not constant.numel() or (constant == constant.flatten()[0]).all():
        return
    for index, tensor in enumerate(inputs):
        if tensor.dtype != constant.dtype:
            continue
        if torch.equal(tensor, constant):
            yield index, False
        elif tensor.dim() == 2 and torch.equal(tensor.t(), constant):
            yield index, True


def may_derive_from(number: float, argument: float) -> bool:
    """Tells whether a number in a recipe could have been computed from an argument, as `1 - momentum` is."""
    x = argument
    derived = (1 - x, 1 + x, -x, x * x, 2 * x, x / 2, 1 / (x or 1), abs(x) ** 0.5)
    return number != argument and any(math.isclose(number, other) for other in derived)
