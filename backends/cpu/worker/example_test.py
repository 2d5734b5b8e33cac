"""An operator's examples, which are programs that call it through aclnn."""

import importlib
import tempfile
from pathlib import Path
from typing import Any

import torch

from ....core.messages import say
from ....core.operator import PROGRAM
from ...worker.cases.tensors import leaves
from ...worker.harnesses.golden import Golden
from .program_test import require_success
from .programs import StandaloneProgram

__all__ = ["ExampleCalls", "Examples", "Golden"]


class Examples:
    """Runs each example as a test. Its own check counts, if it has one."""

    def __init__(self, names: list[str]) -> None:
        self.names = names

    def check(self, name: str) -> None:
        """Raises if the example reports a failure."""
        __tracebackhide__ = True
        main = self.names.index(name)
        outputs = getattr(torch.ops.ascend, PROGRAM)([], [], [], [], [], main)
        with tempfile.TemporaryDirectory() as folder:
            require_success(name, StandaloneProgram.current.play_back(outputs, Path(folder), (), main))


class ExampleCalls:
    """Takes from each example only the calls that reach the OpDef, and holds those against a reference."""

    def __init__(self, names: list[str], golden: Golden) -> None:
        self.names = names
        self._golden = golden
        self.reference = golden.reference

    def check(self, name: str) -> None:
        """Asserts that the operator gives the reference's results in each of the example's calls."""
        __tracebackhide__ = True
        calls: list[tuple[list[Any], list[torch.Tensor]]] = []
        ending = StandaloneProgram.current.show_calls(
            self.names.index(name), lambda call: calls.append(self._copy(call))
        )
        if not calls:
            last_words = ending.refusal or ending.printed.strip().rpartition("\n")[2]
            raise TypeError(say("the example does not reach the OpDef: {words}", words=last_words))
        for arguments, outputs in calls:
            self._golden.check(arguments, self._golden.definition.outputs_like(outputs))

    def _copy(self, call: dict[str, Any]) -> tuple[list[Any], list[torch.Tensor]]:
        """Returns the arguments and the outputs of a call that is about to be launched."""
        handles = importlib.import_module("torch_npu._handles")

        def copies(tensors: list[dict[str, Any]]) -> list[torch.Tensor]:
            return [handles.tensor_view(tensor).clone() for tensor in tensors if tensor["address"]]

        arguments: list[Any] = []
        for parameter, tensors in zip(self._golden.definition.inputs, map(copies, call["inputs"]), strict=True):
            arguments.append(tensors if parameter["form"] == "tensors" else next(iter(tensors), None))
        arguments += map(handles.attribute_value, call["attributes"])
        return arguments, leaves([copies(tensors) for tensors in call["outputs"]])
