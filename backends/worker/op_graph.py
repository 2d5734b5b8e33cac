"""Remembers how each tensor of a test was made, so that its reference can be computed for other inputs."""

import math
import pickle
import re
import weakref
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import torch

from ...core.doubts import OutputId
from .calls import leaves, map_leaves

# A reference built by a long Python loop is not worth replaying, and would keep every tensor alive.
_MAX_DEPTH = 128
_MAX_STEPS = 512
_MAX_ESCAPES = 256
_SAME_VALUES = frozenset(
    {"to", "cpu", "npu", "wrap_tensor_to", "clone", "detach", "contiguous", "half", "float", "double", "bfloat16"}
)
# These overwrite a tensor with random numbers, or make one like it, whatever it held.
_FILLS = re.compile(r"rand\w*_like|(\w*(uniform|normal)|random|exponential|geometric|cauchy|bernoulli|orthogonal)_")
# These draw random numbers too, if the generator is seen to move, and their result depends on their arguments.
_DRAWS = re.compile(r".*dropout.*|bernoulli|multinomial|normal|poisson|rrelu_?|gumbel_softmax")
_INTO_PYTHON = frozenset({"item", "tolist", "numpy", "__array__", "__bool__", "__float__", "__int__", "__index__"})


class NotReplayable(Exception):
    pass


class DrawsRandomNumbers(NotReplayable):
    pass


class Node:
    """A tensor computed from others. Its arguments hold nodes, and tensors whose making was not seen."""

    __slots__ = (
        "arguments",
        "depth",
        "device",
        "drawn",
        "dtype",
        "from_output",
        "function",
        "is_one_of_several",
        "output",
        "position",
    )

    def __init__(self, tensor: torch.Tensor, from_output: bool) -> None:
        self.function: Callable[..., Any] | None = None  # None: an operator's output, or too deep to keep
        self.arguments: tuple[Any, Any] = ((), {})
        self.position: int | None = None  # among the tensors returned; None if the first argument was changed in place
        self.depth, self.from_output, self.is_one_of_several = 0, from_output, False
        self.dtype, self.device = tensor.dtype, tensor.device
        self.output: OutputId | None = None
        self.drawn: torch.Tensor | None = None  # the values of a random one, which must not be drawn again


Origin = Node | torch.Tensor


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
        return self.name not in _SAME_VALUES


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


class OpGraph:
    def __init__(self) -> None:
        self._nodes: dict[int, tuple[weakref.ref[torch.Tensor], Node]] = {}
        self._escaped: list[Origin] = []

    def origin(self, tensor: torch.Tensor) -> Origin:
        entry = self._nodes.get(id(tensor))
        return entry[1] if entry else tensor

    def from_output(self, tensor: object) -> bool:
        entry = self._nodes.get(id(tensor))
        return entry is not None and entry[1].from_output

    def mark_output(self, tensor: torch.Tensor, output: OutputId) -> Node:
        node = Node(tensor, from_output=True)
        node.output = output
        return self._remember(tensor, node)

    def _remember(self, tensor: torch.Tensor, node: Node) -> Node:
        key, nodes = id(tensor), self._nodes
        nodes[key] = (weakref.ref(tensor, lambda _: nodes.pop(key, None)), node)
        return node

    def record(
        self, function: Callable[..., Any], args: tuple[Any, ...], kwargs: dict[str, Any], result: Any, is_random: bool
    ) -> None:
        name = getattr(function, "__name__", "")
        if name in _INTO_PYTHON and len(self._escaped) <= _MAX_ESCAPES and not self.from_output(args[0]):
            self._escaped.append(self.origin(args[0]))
        in_place = name == "__setitem__"
        if in_place and (entry := self._nodes.get(id(args[0]))) and entry[1].depth > _MAX_DEPTH:
            entry[1].from_output |= self.from_output(args[-1])
            return
        made = [args[0]] if in_place else [result] if isinstance(result, torch.Tensor) else []
        if not made and isinstance(result, list | tuple) and name != "tolist":
            made = leaves(result)
        if not made:
            return
        if is_random and _FILLS.fullmatch(name):
            self._nodes.pop(id(made[0]), None)  # from now on it is as unexplained as the result of `torch.randn`
            return
        arguments = map_leaves((args, kwargs), torch.Tensor, self.origin)
        parents = leaves(arguments, (Node, torch.Tensor))
        if not parents:
            return
        nodes = [parent for parent in parents if isinstance(parent, Node)]
        depth = 1 + max((node.depth for node in nodes), default=0)
        for position, tensor in enumerate(made):
            if name in _SAME_VALUES and tensor is args[0]:
                continue
            node = self._remember(tensor, Node(tensor, any(parent.from_output for parent in nodes)))
            node.depth, node.is_one_of_several = depth, isinstance(result, list | tuple)
            node.drawn = tensor.detach() if is_random else None
            if depth <= _MAX_DEPTH:
                node.function, node.arguments, node.position = function, arguments, None if in_place else position

    @property
    def escapes(self) -> list[Origin]:
        """The tensors whose values have so far been turned into Python numbers or numpy arrays."""
        return list(self._escaped)


def watched_call(function: Callable[..., Any], args: tuple[Any, ...], kwargs: dict[str, Any]) -> tuple[Any, bool]:
    """Returns the function's result, and whether it is random."""
    name = getattr(function, "__name__", "")
    if not _DRAWS.fullmatch(name):
        return function(*args, **kwargs), bool(_FILLS.fullmatch(name))
    generator = kwargs.get("generator") or torch.default_generator
    state = generator.get_state()
    return function(*args, **kwargs), not torch.equal(state, generator.get_state())


def aliases(origin: Origin) -> Iterator[Origin]:
    """The origin, and those that it is only a copy or a cast of."""
    yield origin
    while isinstance(origin, Node) and getattr(origin.function, "__name__", "") in _SAME_VALUES:
        origin = origin.arguments[0][0]
        yield origin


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
    if len(escapes) > _MAX_ESCAPES or any(reaches(origin, bound) for origin in escapes):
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
            arguments = map_leaves(origin.arguments, (Node, torch.Tensor), visit)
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


def ancestry(origin: Origin) -> Iterator[Origin]:
    """Yields the origin, and all that it was computed from."""
    seen, pending = set(), [origin]
    while pending:
        current = pending.pop()
        if id(current) not in seen:
            seen.add(id(current))
            yield current
            pending += leaves(current.arguments, (Node, torch.Tensor)) if isinstance(current, Node) else []


def outputs_behind(origin: Origin) -> tuple[OutputId, ...]:
    return tuple(sorted(node.output for node in ancestry(origin) if isinstance(node, Node) and node.output))


def reaches(origin: Origin, bound: Mapping[int, object]) -> bool:
    return any(id(ancestor) in bound for ancestor in ancestry(origin))
