"""Remembers how each tensor of a test was made, so that its reference can be computed for other inputs."""

import pickle
import weakref
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import torch

from .calls import leaves, map_leaves

# A reference built by a long Python loop is not worth replaying, and would keep every tensor alive.
_MAX_DEPTH = 128
_MAX_STEPS = 512
_MAX_ESCAPES = 256
_SAME_VALUES = frozenset(
    {"to", "cpu", "npu", "wrap_tensor_to", "clone", "detach", "contiguous", "half", "float", "double", "bfloat16"}
)
_INTO_PYTHON = frozenset({"item", "tolist", "numpy", "__array__", "__bool__", "__float__", "__int__", "__index__"})


class NotReplayable(Exception):
    pass


class Node:
    """A tensor computed from others. Its arguments hold nodes, and tensors whose making was not seen."""

    __slots__ = ("arguments", "depth", "device", "dtype", "from_output", "function", "is_one_of_several", "position")

    def __init__(self, tensor: torch.Tensor, from_output: bool) -> None:
        self.function: Callable[..., Any] | None = None  # None: an operator's output, or too deep to keep
        self.arguments: tuple[Any, Any] = ((), {})
        self.position: int | None = None  # among the tensors returned; None if the first argument was changed in place
        self.depth, self.from_output, self.is_one_of_several = 0, from_output, False
        self.dtype, self.device = tensor.dtype, tensor.device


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


class Tape:
    def __init__(self) -> None:
        self._nodes: dict[int, tuple[weakref.ref[torch.Tensor], Node]] = {}
        self._escaped: list[Origin] = []

    def origin(self, tensor: torch.Tensor) -> Origin:
        entry = self._nodes.get(id(tensor))
        return entry[1] if entry else tensor

    def from_output(self, tensor: object) -> bool:
        entry = self._nodes.get(id(tensor))
        return entry is not None and entry[1].from_output

    def mark_output(self, tensor: torch.Tensor) -> Node:
        return self._remember(tensor, Node(tensor, from_output=True))

    def _remember(self, tensor: torch.Tensor, node: Node) -> Node:
        key, nodes = id(tensor), self._nodes
        nodes[key] = (weakref.ref(tensor, lambda _: nodes.pop(key, None)), node)
        return node

    def record(self, function: Callable[..., Any], args: tuple[Any, ...], kwargs: dict[str, Any], result: Any) -> None:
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
            if depth <= _MAX_DEPTH:
                node.function, node.arguments, node.position = function, arguments, None if in_place else position

    @property
    def escapes(self) -> list[Origin]:
        """The tensors whose values have so far been turned into Python numbers or numpy arrays."""
        return list(self._escaped)


def aliases(origin: Origin) -> Iterator[Origin]:
    """The origin, and those that it is only a copy or a cast of."""
    yield origin
    while isinstance(origin, Node) and getattr(origin.function, "__name__", "") in _SAME_VALUES:
        origin = origin.arguments[0][0]
        yield origin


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


def reaches(origin: Origin, bound: Mapping[int, object]) -> bool:
    seen, pending = set(), [origin]
    while pending:
        current = pending.pop()
        if id(current) in bound:
            return True
        if isinstance(current, Node) and id(current) not in seen:
            seen.add(id(current))
            pending += leaves(current.arguments, (Node, torch.Tensor))
    return False
