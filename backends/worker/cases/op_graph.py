"""Remembers how each tensor of a test was made, so that its reference can be computed for other inputs."""

import re
import weakref
from collections.abc import Callable, Iterator, Mapping
from typing import Any

import torch

from ....core.silent_failures import OutputId
from .tensors import leaves, map_leaves

# A reference built by a long Python loop is not worth replaying, and would keep every tensor alive.
_MAX_DEPTH = 128
MAX_ESCAPES = 256
SAME_VALUES = frozenset(
    {"to", "cpu", "npu", "wrap_tensor_to", "clone", "detach", "contiguous", "half", "float", "double", "bfloat16"}
)
# These overwrite a tensor with random numbers, or make one like it, whatever it held.
_FILLS = re.compile(r"rand\w*_like|(\w*(uniform|normal)|random|exponential|geometric|cauchy|bernoulli|orthogonal)_")
# These draw random numbers too, if the generator is seen to move, and their result depends on their arguments.
_DRAWS = re.compile(r".*dropout.*|bernoulli|multinomial|normal|poisson|rrelu_?|gumbel_softmax")
_INTO_PYTHON = frozenset({"item", "tolist", "numpy", "__array__", "__bool__", "__float__", "__int__", "__index__"})


class TensorNode:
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


Origin = TensorNode | torch.Tensor


class OpGraph:
    def __init__(self) -> None:
        self._nodes: dict[int, tuple[weakref.ref[torch.Tensor], TensorNode]] = {}
        self._escaped: list[Origin] = []

    def origin(self, tensor: torch.Tensor) -> Origin:
        entry = self._nodes.get(id(tensor))
        return entry[1] if entry else tensor

    def from_output(self, tensor: object) -> bool:
        entry = self._nodes.get(id(tensor))
        return entry is not None and entry[1].from_output

    def mark_output(self, tensor: torch.Tensor, output: OutputId) -> TensorNode:
        node = TensorNode(tensor, from_output=True)
        node.output = output
        return self._remember(tensor, node)

    def _remember(self, tensor: torch.Tensor, node: TensorNode) -> TensorNode:
        key, nodes = id(tensor), self._nodes
        nodes[key] = (weakref.ref(tensor, lambda _: nodes.pop(key, None)), node)
        return node

    def record(
        self, function: Callable[..., Any], args: tuple[Any, ...], kwargs: dict[str, Any], result: Any, is_random: bool
    ) -> None:
        name = getattr(function, "__name__", "")
        if name in _INTO_PYTHON and len(self._escaped) <= MAX_ESCAPES and not self.from_output(args[0]):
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
        parents = leaves(arguments, (TensorNode, torch.Tensor))
        if not parents:
            return
        nodes = [parent for parent in parents if isinstance(parent, TensorNode)]
        depth = 1 + max((node.depth for node in nodes), default=0)
        for position, tensor in enumerate(made):
            if name in SAME_VALUES and tensor is args[0]:
                continue
            node = self._remember(tensor, TensorNode(tensor, any(parent.from_output for parent in nodes)))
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
    while isinstance(origin, TensorNode) and getattr(origin.function, "__name__", "") in SAME_VALUES:
        origin = origin.arguments[0][0]
        yield origin


def ancestry(origin: Origin) -> Iterator[Origin]:
    """Yields the origin, and all that it was computed from."""
    seen, pending = set(), [origin]
    while pending:
        current = pending.pop()
        if id(current) not in seen:
            seen.add(id(current))
            yield current
            pending += leaves(current.arguments, (TensorNode, torch.Tensor)) if isinstance(current, TensorNode) else []


def outputs_behind(origin: Origin) -> tuple[OutputId, ...]:
    return tuple(sorted(node.output for node in ancestry(origin) if isinstance(node, TensorNode) and node.output))


def reaches(origin: Origin, bound: Mapping[int, object]) -> bool:
    return any(id(ancestor) in bound for ancestor in ancestry(origin))
