"""`Model` against `ModelNew`, as KernelBench and its descendants test a kernel."""

import contextlib
import importlib
import itertools
import math
import sys
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import torch
from torch.overrides import TorchFunctionMode

from ....core.messages import NOTHING
from ....projects.model_files import read_model_source
from ..cases.tensors import leaves, map_leaves
from ..large_calls.state import LargeCall
from ..size_limit import SizeLimit, TooLarge, sizes_of
from .checking import Reference, assert_alike, blaming_the_reference
from .definitions import Bounds, on_device
from .model_arguments import arguments_from
from .model_parts import PartialOutput, sparse_inputs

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
        large_call = LargeCall.current
        large_call.is_self_served = True
        outline = self._outline()
        is_sparse = large_call.is_glimpse and not SizeLimit.admits(sizes_of(leaves(outline)))
        inputs, sample = outline, None
        if is_sparse:
            placed, sample = sparse_inputs(outline, self._reference["get_inputs"])
        else:
            inputs = self._inputs(number, outline)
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

            if not is_sparse:
                self._judge(actual, reference, inputs)
                return
            with torch._C.DisableTorchFunction():
                output = PartialOutput.of(actual, reference, self._bounds)
                raise TooLarge(NOTHING, output.check_sample(sample) if output and sample else None)

    def _judge(self, actual: Any, reference: Reference, inputs: Sequence[Any]) -> None:
        """Asserts that the output is right or, if the call was not made in full, raises what can be told of it."""
        __tracebackhide__ = True
        if LargeCall.current.is_glimpse or LargeCall.current.unfinished:
            with torch._C.DisableTorchFunction():
                output = PartialOutput.of(actual, reference, self._bounds)
                raise TooLarge(NOTHING, output.check_any(inputs) if output else None)
        assert_alike(actual, reference, inputs, self._bounds)

    def _inputs(self, number: int, outline: Any) -> Any:
        """Makes the inputs, unless they or the model's weights are too large."""
        if not LargeCall.current.is_glimpse:
            SizeLimit.check(sizes_of(leaves(outline) + self._large_weights()))
        return self._resized_inputs() if self._groups is None else self._groups[number]

    def _resized_inputs(self) -> Any:
        with LargeCall.current.resizer:
            return self._reference["get_inputs"]()

    def _settings(self) -> Any:
        return LargeCall.current.resizer.settings(self._reference.get("get_init_inputs", list)())

    def _new_model(self, model_class: Any, device: str) -> Any:
        """Makes a model under a fixed seed, so that both draw the same weights, and then the same masks for dropout."""
        torch.manual_seed(_SEED)
        model = model_class(*map_leaves(self._settings(), torch.Tensor, lambda tensor: tensor.to(device))).to(device)
        torch.manual_seed(_SEED)
        return model

    def _outline(self) -> Any:
        """Returns the inputs with no values in their tensors, or nothing if they are small.

        Inputs whose sizes depend on values are left to the check at the operator's call.
        """
        return _on_meta_if_large(self._resized_inputs) or []

    def _large_weights(self) -> list[torch.Tensor]:
        model = _on_meta_if_large(lambda: self._reference["Model"](*self._settings()))
        return [] if model is None else list(model.parameters())


def _on_meta_if_large(make: Callable[[], Any]) -> Any:
    """Returns what the function makes, with tensors that take no memory. If those are small or cannot be made, None."""
    with contextlib.suppress(Exception), torch.random.fork_rng(devices=[]), _OnlySmall():
        make()
        return None  # the first use of the meta device takes seconds
    with contextlib.suppress(Exception), torch.random.fork_rng(devices=[]), torch.device("meta"):
        return make()
    return None


class ModelAndOpDef(Models):
    """`Model` against a call straight from the OpDef, where there is no `ModelNew`."""

    def __init__(self, reference: str, name: str, attributes: dict[str, str], bounds: Bounds) -> None:
        super().__init__(reference, reference, bounds)
        self._name, self._attributes = name, attributes

    def check(self, number: int) -> None:
        """Asserts that the kernel gives what the model does. The outputs have the model's types and shapes."""
        __tracebackhide__ = True
        LargeCall.current.is_self_served = True
        outline = self._outline()
        SizeLimit.check(sizes_of(leaves(outline)))  # even a glimpse needs the reference, for the shapes of the outputs
        inputs = self._inputs(number, outline)
        definition = importlib.import_module("torch_npu._registered").operators[self._name]
        with torch.no_grad():
            model = self._new_model(self._reference["Model"], "cpu")
            init_values = self._settings()
            arguments = arguments_from(definition, self._name, model, (inputs, init_values), self._attributes)
            with torch._C.DisableTorchFunction(), blaming_the_reference():
                results = leaves(model(*map_leaves(inputs, torch.Tensor, torch.clone)))
            outputs = definition.outputs_like(results)
            actual = getattr(torch.ops.ascend, self._name)(*on_device(arguments), **outputs)

            def reference(given: Sequence[Any]) -> Any:
                return self._new_model(self._reference["Model"], "cpu")(*given)

            self._judge(actual, reference, inputs)


def run_file(path: Path, names: dict[str, Any]) -> dict[str, Any]:
    """Runs a model's file as a module that already has these names, and returns them with its own."""
    sys.path.insert(0, str(path.resolve().parent))
    sys.path.append(str(path.resolve().parent.parent))  # a task's folder is often imported as a package
    names |= {"__name__": path.stem, "__file__": str(path.resolve())}
    exec(compile(read_model_source(path), str(path), "exec"), names)
    return names
