"""`torch.npu.NPUGraph`: the calls of a block are noted, and made again on the same tensors."""

import contextlib
from collections.abc import Iterator
from typing import Any

import torch
from torch.overrides import TorchFunctionMode
from torch.utils._pytree import tree_leaves


class NPUGraph(TorchFunctionMode):
    """A device runs nothing while it captures. Here the calls run, for their results, and their writes are undone."""

    def __init__(self) -> None:
        super().__init__()
        self._calls: list[tuple[Any, tuple[Any, ...], dict[str, Any], list[torch.Tensor]]] = []
        self._before: dict[int, tuple[torch.Tensor, torch.Tensor]] = {}  # each argument, and what it held

    def __torch_function__(self, func: Any, types: Any, args: tuple[Any, ...] = (), kwargs: Any = None) -> Any:
        for tensor in _on_device((args, kwargs)):
            if id(tensor) not in self._before:
                self._before[id(tensor)] = tensor, tensor.detach().clone()
        result = func(*args, **(kwargs or {}))
        self._calls.append((func, args, kwargs or {}, _on_device(result)))
        return result

    def capture_begin(self, *args: Any, **kwargs: Any) -> None:
        self.__enter__()

    def capture_end(self) -> None:
        self.__exit__(None, None, None)
        for tensor, held in reversed(self._before.values()):
            if 0 not in tensor.stride():  # one that repeats its elements cannot have been written
                tensor.detach().copy_(held)
        self._before.clear()

    def replay(self) -> None:
        for func, args, kwargs, results in self._calls:
            for old, new in zip(results, _on_device(func(*args, **kwargs)), strict=True):
                if old.data_ptr() != new.data_ptr():
                    old.detach().copy_(new)


@contextlib.contextmanager
def graph(npu_graph: NPUGraph, *args: Any, **kwargs: Any) -> Iterator[None]:
    """Captures the calls of a block."""
    npu_graph.capture_begin()
    try:
        yield
    finally:
        npu_graph.capture_end()


def _on_device(values: Any) -> list[torch.Tensor]:
    return [value for value in tree_leaves(values) if isinstance(value, torch.Tensor) and value.device.type == "npu"]
