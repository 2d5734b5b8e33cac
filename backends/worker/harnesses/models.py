"""`Model` against `ModelNew`, as KernelBench and its descendants test a kernel."""

import contextlib
import importlib
import itertools
import math
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import torch
from torch.overrides import TorchFunctionMode

from ....projects.model_files import read_model_source
from ..cases.tensors import leaves, map_leaves
from ..size_limit import SizeLimit
from .checking import assert_alike, blaming_the_reference
from .definitions import Bounds, on_device
from .model_arguments import arguments_from

__all__ = ["ModelAndOpDef", "Models"]

_SEED = 1024
_SMALL = 2**25  # elements, which take no time or memory to speak of


class _OnlySmall(TorchFunctionMode):
    """Raises in place of any call whose tensors and numbers, taken as sizes, could make a large tensor."""

    def __torch_function__(self, func: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        given = leaves((args, kwargs), (int, torch.Size, torch.Tensor))
        sizes = [value if isinstance(value, int) else value.numel() for value in given]
        if math.prod(max(abs(size), 1) for size in sizes) > _SMALL:
            raise MemoryError
        return func(*args, **(kwargs or {}))


class Models:
    """The two files of such a test, and the sets of inputs that they are compared on."""

    def __init__(self, reference: str, new: str, bounds: Bounds) -> None:
        """Runs both files. ModelNew's code sees the reference's names, as it does in those harnesses."""
        self._bounds = bounds
        self._reference = run_file(Path(reference), {})
        self._new = self._reference if new == reference else run_file(Path(new), dict(self._reference))
        self._groups = None
        if "get_input_groups" in self._reference:
            self._groups = self._reference["get_input_groups"]()
        self.names = range(1 if self._groups is None else len(self._groups))

    def check(self, number: int) -> None:
        """Asserts that the two models agree on that set of inputs."""
        __tracebackhide__ = True
        inputs = self._inputs(number)
        placed = on_device(inputs)
        with torch.no_grad():
            model = self._new_model(self._new["ModelNew"], "npu")
            state = torch.get_rng_state()
            actual = model(*placed)
            del placed, model
            new_model_draws = not torch.equal(state, torch.get_rng_state())
            seeds = itertools.count(_SEED)

            def reference(given: Sequence[Any]) -> Any:
                model = self._new_model(self._reference["Model"], "cpu")
                if not new_model_draws:  # random numbers that only the reference draws are new each time
                    torch.manual_seed(next(seeds))
                return model(*given)

            assert_alike(actual, reference, inputs, self._bounds)

    def _inputs(self, number: int) -> Any:
        self._check_size()
        return self._reference["get_inputs"]() if self._groups is None else self._groups[number]

    def _new_model(self, model_class: Any, device: str) -> Any:
        """Makes a model under a fixed seed, so that both draw the same weights, and then the same masks for dropout."""
        torch.manual_seed(_SEED)
        arguments = self._reference.get("get_init_inputs", list)()
        model = model_class(*map_leaves(arguments, torch.Tensor, lambda tensor: tensor.to(device))).to(device)
        torch.manual_seed(_SEED)
        return model

    def _check_size(self) -> None:
        """Refuses inputs that are too large before they are allocated.

        Inputs whose sizes depend on values are left to the check at the operator's call.
        """
        with contextlib.suppress(Exception), torch.random.fork_rng(devices=[]), _OnlySmall():
            self._reference["get_inputs"]()
            return  # they are small, and the first use of the meta device takes seconds
        tensors = []
        with contextlib.suppress(Exception), torch.random.fork_rng(devices=[]), torch.device("meta"):
            tensors = leaves(self._reference["get_inputs"]())
        SizeLimit.check([(tensor.shape, tensor.dtype) for tensor in tensors])


class ModelAndOpDef(Models):
    """`Model` against a call straight from the OpDef, where there is no `ModelNew`."""

    def __init__(self, reference: str, name: str, attributes: dict[str, str], bounds: Bounds) -> None:
        super().__init__(reference, reference, bounds)
        self._name, self._attributes = name, attributes

    def check(self, number: int) -> None:
        """Asserts that the kernel gives what the model does. The outputs have the model's types and shapes."""
        __tracebackhide__ = True
        inputs = self._inputs(number)
        definition = importlib.import_module("torch_npu._registered").operators[self._name]
        with torch.no_grad():
            model = self._new_model(self._reference["Model"], "cpu")
            init_values = self._reference.get("get_init_inputs", list)()
            arguments = arguments_from(definition, self._name, model, (inputs, init_values), self._attributes)
            with torch._C.DisableTorchFunction(), blaming_the_reference():
                results = leaves(model(*map_leaves(inputs, torch.Tensor, torch.clone)))
            outputs = definition.outputs_like(results)
            actual = getattr(torch.ops.ascend, self._name)(*on_device(arguments), **outputs)
            assert_alike(
                actual, lambda given: self._new_model(self._reference["Model"], "cpu")(*given), inputs, self._bounds
            )


def run_file(path: Path, names: dict[str, Any]) -> dict[str, Any]:
    """Runs a model's file as a module that already has these names, and returns them with its own."""
    sys.path.insert(0, str(path.resolve().parent))
    sys.path.append(str(path.resolve().parent.parent))  # a task's folder is often imported as a package
    names |= {"__name__": path.stem, "__file__": str(path.resolve())}
    exec(compile(read_model_source(path), str(path), "exec"), names)
    return names
