"""Remembers how each tensor of a test was made, so that its reference can be computed for other inputs.

Every torch call of the test adds a node for each tensor that it makes. A node's arguments hold the nodes of its
operands, so the graph needs no edges of its own, and a node lives as long as a tensor that was made from it.
"""

import re
import weakref
from collections.abc import Callable, Container, Iterator
from dataclasses import dataclass, field
from typing import Any

import torch

from ....core.silent_failures import OutputId
from .tensors import leaves, map_leaves

# A reference built by a long Python loop is not worth replaying, and would keep every tensor alive.
_MAX_DEPTH = 128
# Past this many calls, a test is computing its reference element by element, and only outputs are still followed.
_MAX_CALLS = 50_000
# Past this many, escapes are no longer listed, and any input may be among them.
MAX_ESCAPES = 256
# These only move, copy or cast a tensor.
SAME_VALUES = frozenset(
    {"to", "cpu", "npu", "wrap_tensor_to", "clone", "detach", "contiguous", "half", "float", "double", "bfloat16"}
)
# These overwrite a tensor with random numbers, or make one like it, whatever it held.
_FILLS = re.compile(r"rand\w*_like|(\w*(uniform|normal)|random|exponential|geometric|cauchy|bernoulli|orthogonal)_")
# These draw random numbers too, if the generator is seen to move, and their result depends on their arguments.
_DRAWS = re.compile(r".*dropout.*|bernoulli|multinomial|normal|poisson|rrelu_?|gumbel_softmax")
# Through these, values escape to where their use cannot be seen.
_INTO_PYTHON = frozenset({"item", "tolist", "numpy", "__array__", "__bool__", "__float__", "__int__", "__index__"})


@dataclass(eq=False, repr=False, slots=True)
class TensorNode:
    """A tensor that was computed from others, or that is an output of the operator."""

    dtype: torch.dtype
    device: torch.device
    from_output: bool  # it is an output, or depends on one
    output: OutputId | None = None  # if it is one
    function: Callable[..., Any] | None = None  # None: an output, or too deep to keep
    # The args and kwargs of that call, with an `Origin` for each tensor.
    arguments: tuple[Any, Any] = field(default_factory=lambda: ((), {}))
    position: int | None = None  # among the tensors returned; None if the first argument was changed in place
    is_one_of_several: bool = False  # the function returned a list or a tuple
    depth: int = 0
    drawn: torch.Tensor | None = None  # the values of a random one, which must not be drawn again


# How a tensor came about. One whose making was not seen stands for itself.
Origin = TensorNode | torch.Tensor
ORIGIN_TYPES = (TensorNode, torch.Tensor)


class OpGraph:
    """The nodes of the tensors that a test holds."""

    def __init__(self) -> None:
        self._nodes: dict[int, tuple[weakref.ref[torch.Tensor], TensorNode]] = {}  # by the id of the tensor
        self._escaped: list[Origin] = []
        self._calls = 0

    @property
    def is_full(self) -> bool:
        """Whether it has given up on references, and needs only the calls that take something made from an output."""
        return self._calls >= _MAX_CALLS

    def origin(self, tensor: torch.Tensor) -> Origin:
        """Returns the tensor's node, or the tensor if it has none."""
        return self._node_of(tensor) or tensor

    def from_output(self, value: object) -> bool:
        """Tells whether this is an output of the operator, or a tensor that was computed from one."""
        node = self._node_of(value)
        return node is not None and node.from_output

    @property
    def escapes(self) -> list[Origin]:
        """The tensors whose values have so far been turned into Python numbers or numpy arrays."""
        return list(self._escaped)

    def mark_output(self, tensor: torch.Tensor, output: OutputId) -> TensorNode:
        """Makes the tensor an output of the operator, whatever it was before."""
        node = TensorNode(tensor.dtype, tensor.device, from_output=True, output=output)
        self._remember(tensor, node)
        return node

    def record(
        self, function: Callable[..., Any], args: tuple[Any, ...], kwargs: dict[str, Any], result: Any, is_random: bool
    ) -> None:
        """Adds a torch call that has been made."""
        self._calls += 1
        if self._calls == _MAX_CALLS:
            self._forget_references()
        name = name_of(function)
        if name in _INTO_PYTHON and len(self._escaped) <= MAX_ESCAPES and not self.from_output(args[0]):
            self._escaped.append(self.origin(args[0]))
        is_assignment = name == "__setitem__"
        if is_assignment and (target := self._node_of(args[0])) and target.depth > _MAX_DEPTH:
            # A loop fills this tensor element by element. It cannot be replayed, so it needs no more nodes.
            target.from_output |= self.from_output(args[-1])
            return
        made = [args[0]] if is_assignment else _tensors_in(result, name)
        if not made:
            return
        if is_random and _FILLS.fullmatch(name):
            self._nodes.pop(id(made[0]), None)  # from now on it is as unexplained as the result of `torch.randn`
            return
        arguments = map_leaves((args, kwargs), torch.Tensor, self.origin)
        operands = leaves(arguments, ORIGIN_TYPES)
        if not operands:
            return
        parents = [operand for operand in operands if isinstance(operand, TensorNode)]
        depth = 1 + max((parent.depth for parent in parents), default=0)
        from_output = any(parent.from_output for parent in parents)
        for position, tensor in enumerate(made):
            if name in SAME_VALUES and tensor is args[0]:
                continue
            node = TensorNode(tensor.dtype, tensor.device, from_output, depth=depth)
            node.is_one_of_several = isinstance(result, list | tuple)
            if is_random:
                node.drawn = tensor.detach()
            if depth <= _MAX_DEPTH:
                node.function = function
                node.arguments = arguments
                node.position = None if is_assignment else position
            self._remember(tensor, node)

    def _forget_references(self) -> None:
        """Drops the nodes that unseen calls would outdate, and lets any input count as having escaped."""
        for key, (_, node) in list(self._nodes.items()):
            if not node.from_output:
                self._nodes.pop(key, None)
        self._escaped += [torch.empty(0)] * (MAX_ESCAPES + 1)

    def _node_of(self, value: object) -> TensorNode | None:
        entry = self._nodes.get(id(value))
        return entry[1] if entry else None

    def _remember(self, tensor: torch.Tensor, node: TensorNode) -> None:
        """Keeps the node until the tensor is freed, after which another may get its id."""
        key, nodes = id(tensor), self._nodes
        nodes[key] = (weakref.ref(tensor, lambda _: nodes.pop(key, None)), node)


def name_of(function: object) -> str:
    """Returns the name of a torch function, or "" if it has none."""
    return getattr(function, "__name__", "")


def watched_call(function: Callable[..., Any], args: tuple[Any, ...], kwargs: dict[str, Any]) -> tuple[Any, bool]:
    """Makes a torch call. Returns its result, and whether that is random."""
    name = name_of(function)
    if not _DRAWS.fullmatch(name):
        return function(*args, **kwargs), bool(_FILLS.fullmatch(name))
    generator = kwargs.get("generator") or torch.default_generator
    state = generator.get_state()
    result = function(*args, **kwargs)
    return result, not torch.equal(state, generator.get_state())


def aliases(origin: Origin) -> Iterator[Origin]:
    """Yields the origin, and those that it is only a copy or a cast of."""
    yield origin
    while isinstance(origin, TensorNode) and name_of(origin.function) in SAME_VALUES:
        args, _ = origin.arguments
        origin = args[0]
        yield origin


def ancestry(origin: Origin) -> Iterator[Origin]:
    """Yields the origin, and all that it was computed from."""
    seen: set[int] = set()
    pending = [origin]
    while pending:
        current = pending.pop()
        if id(current) in seen:
            continue
        seen.add(id(current))
        yield current
        if isinstance(current, TensorNode):
            pending += leaves(current.arguments, ORIGIN_TYPES)


def outputs_behind(origin: Origin) -> tuple[OutputId, ...]:
    """Returns the outputs of the operator that the origin depends on."""
    return tuple(sorted(node.output for node in ancestry(origin) if isinstance(node, TensorNode) and node.output))


def depends_on(origin: Origin, ids: Container[int]) -> bool:
    """Tells whether the origin is, or was computed from, an origin with one of these ids."""
    return any(id(ancestor) in ids for ancestor in ancestry(origin))


def _tensors_in(result: Any, name: str) -> list[torch.Tensor]:
    if isinstance(result, torch.Tensor):
        return [result]
    if isinstance(result, list | tuple) and name != "tolist":  # that one may be huge, and holds no tensor
        return leaves(result)
    return []
