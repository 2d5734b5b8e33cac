"""Gives the tensors that a test makes other shapes, without changing the test."""

from typing import Any

import torch
from torch.overrides import TorchFunctionMode

from ....core.case import Shape
from ....core.resizing import Resizing
from ..cases.tensors import map_leaves

# These take a shape as their only arguments, or as one of them.
_OF_SIZES = (torch.rand, torch.randn, torch.zeros, torch.ones, torch.empty)
_FACTORIES = (*_OF_SIZES, torch.randint, torch.full, torch.normal)
_MOST_SHAPES = 64  # a test with more makes them in a loop


class Resizer(TorchFunctionMode):
    """Notes the shapes that torch's factories are asked for, and replaces those that the resizing names."""

    def __init__(self, resizing: Resizing | None = None) -> None:
        super().__init__()
        self._shapes = dict(resizing.shapes) if resizing else {}
        self._sizes = dict(resizing.sizes) if resizing else {}
        self.made: dict[Shape, None] = {}  # an ordered set

    def __torch_function__(self, func: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        args, kwargs = self.arguments_for(func, args, kwargs or {})
        return func(*args, **kwargs)

    def arguments_for(self, func: Any, args: tuple[Any, ...], kwargs: dict[str, Any]) -> tuple[Any, dict[str, Any]]:
        """Returns the arguments with which a torch function is to be called in place of these."""
        if not any(func is factory for factory in _FACTORIES):
            return args, kwargs
        if args and _is_shape(args) and func in _OF_SIZES:
            return self._resized(args), kwargs
        if _is_shape(kwargs.get("size")):
            return args, kwargs | {"size": self._resized(kwargs["size"])}
        return tuple(self._resized(value) if _is_shape(value) else value for value in args), kwargs

    def settings(self, values: Any) -> Any:
        """Returns the arguments of a model's constructor, with the sizes that change everywhere."""
        return map_leaves(values, int, lambda value: self._sizes.get(value, value))

    def _resized(self, sizes: Any) -> Shape:
        shape = tuple(sizes)
        if len(self.made) < _MOST_SHAPES:
            self.made[shape] = None
        return self._shapes.get(shape, shape)


def _is_shape(value: Any) -> bool:
    return isinstance(value, list | tuple) and all(type(size) is int for size in value)
