"""`Model` against `ModelNew`, as KernelBench and its descendants test a kernel."""

import contextlib
import itertools
import math
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import torch
from torch.overrides import TorchFunctionMode

from ....projects.default_tests import read_model_source
from ..cases.tensors import leaves, map_leaves
from ..cost import Cost
from .checking import assert_alike

_SEED = 1024
_SMALL = 2**25  # elements


class _OnlySmall(TorchFunctionMode):
    """Raises in place of any call whose tensors and numbers, taken as sizes, could make a large tensor."""

    def __torch_function__(self, func: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        given = leaves((args, kwargs), (int, torch.Size, torch.Tensor))
        sizes = [value if isinstance(value, int) else value.numel() for value in given]
        if math.prod(max(abs(size), 1) for size in sizes) > _SMALL:
            raise MemoryError
        return func(*args, **(kwargs or {}))


class Models:
    def __init__(self, reference: str, new: str, bounds: tuple[float, float] | None) -> None:
        """ModelNew's code sees the reference's names, as it does in those harnesses."""
        self._bounds, self._reference = bounds, self._load(Path(reference), {})
        self._new = self._reference if new == reference else self._load(Path(new), dict(self._reference))
        self._groups = None
        if "get_input_groups" in self._reference:
            self._groups = self._reference["get_input_groups"]()
        self.count = 1 if self._groups is None else len(self._groups)

    @staticmethod
    def _load(path: Path, names: dict[str, Any]) -> dict[str, Any]:
        sys.path.insert(0, str(path.resolve().parent))
        sys.path.append(str(path.resolve().parent.parent))  # a task's folder is often imported as a package
        names |= {"__name__": path.stem, "__file__": str(path.resolve())}
        exec(compile(read_model_source(path), str(path), "exec"), names)
        return names

    def compare(self, number: int) -> None:
        __tracebackhide__ = True
        self._estimate()
        inputs = self._reference["get_inputs"]() if self._groups is None else self._groups[number]
        on_device = map_leaves(inputs, torch.Tensor, lambda tensor: tensor.to("npu"))
        with torch.no_grad():
            model = self._made(self._new["ModelNew"], "npu")
            state = torch.get_rng_state()
            actual = model(*on_device)
            del on_device, model
            draws_too, seeds = not torch.equal(state, torch.get_rng_state()), itertools.count(_SEED)

            def reference(given: Sequence[Any]) -> Any:
                model = self._made(self._reference["Model"], "cpu")
                if not draws_too:  # random numbers that only the reference draws are new each time
                    torch.manual_seed(next(seeds))
                return model(*given)

            assert_alike(actual, reference, inputs, self._bounds)

    def _made(self, kind: Any, device: str) -> Any:
        """Both draw the same weights, and then the same masks for dropout."""
        torch.manual_seed(_SEED)
        arguments = self._reference.get("get_init_inputs", list)()
        model = kind(*map_leaves(arguments, torch.Tensor, lambda tensor: tensor.to(device))).to(device)
        torch.manual_seed(_SEED)
        return model

    def _estimate(self) -> None:
        """Before anything is allocated. Inputs that depend on values are left to the check at the operator's call."""
        with contextlib.suppress(Exception), torch.random.fork_rng(devices=[]), _OnlySmall():
            self._reference["get_inputs"]()
            return  # the first use of the meta device takes seconds
        tensors = []
        with contextlib.suppress(Exception), torch.random.fork_rng(devices=[]), torch.device("meta"):
            tensors += leaves(self._reference["get_inputs"]())
        Cost.refuse_if_too_large([(tensor.shape, tensor.dtype) for tensor in tensors])
