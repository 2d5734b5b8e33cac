"""The cases of a scene's class, each of which is a test of its own."""

import ast
import contextlib
import ctypes
import runpy
import struct
import sys
from collections.abc import Mapping
from pathlib import Path
from typing import Any, ClassVar

import pytest
import torch

from .....core.messages import listed, say
from .....core.operator import SCENE, SceneTest
from .....core.trial import SceneFacts
from ....worker.harnesses.checking import blaming_the_reference
from ....worker.size_limit import SizeLimit, sizes_of
from . import stand_ins
from .stand_ins import Scalar, TaskArgsBuilder, TensorArg

__all__ = ["SceneCases", "SceneTest"]


class SceneCases:
    """Those of the class's cases that are for this chip."""

    # The job sets these two, since a generated test has no other way to learn of them.
    wanted: ClassVar[str] = ""  # the pattern of --test
    changes: ClassVar[Mapping[str, int]] = {}  # of the cases' parameters
    facts: ClassVar[SceneFacts] = SceneFacts()  # of the case that ran last

    def __init__(self, scene: SceneTest, repository: str, attributes: Mapping[str, str]) -> None:
        """Takes as `attributes` the parameters that the user has given other values."""
        stand_ins.install(Path(repository))
        sys.path.insert(0, str(Path(scene.file).resolve().parent))
        self._scene = runpy.run_path(str(Path(scene.file).resolve()))[scene.name]()
        self._attributes = {name: _value_of(text) for name, text in attributes.items()}
        self._cases = {
            case["name"]: case
            for case in self._scene.CASES
            if any(platform.startswith(scene.platform) for platform in case["platforms"])
        }
        is_manual = {name: _is_manual(case, scene.platform) for name, case in self._cases.items()}
        usual = [name for name in self._cases if not is_manual[name] or (self.wanted and self.wanted in f"[{name}]")]
        self.names = usual or list(self._cases)

    def check(self, name: str) -> None:
        """Runs one case, and compares its outputs as the class says."""
        __tracebackhide__ = True
        case = self._cases[name]
        parameters = case.get("params", {})
        if unknown := self._attributes.keys() - parameters.keys():
            known = listed(parameters) if parameters else say("none")
            raise TypeError(say("--attr {name}: the case's parameters are {known}", name=min(unknown), known=known))
        if case.get("skip_golden", self._scene.SKIP_GOLDEN):
            pytest.skip("the case has no golden values")
        parameters = {**parameters, **self._attributes, **self.changes}
        with blaming_the_reference():
            arguments = self._scene.generate_args(parameters)
        SizeLimit.check(sizes_of([spec.value for spec in arguments.specs if isinstance(spec, TensorArg)]))
        expected = arguments.clone()
        with blaming_the_reference():
            self._scene.compute_golden(expected, parameters)
        outputs = self._run(arguments)
        SceneCases.facts = SceneFacts(
            {name: value for name, value in parameters.items() if type(value) is int and value > 0},
            _constants_among(
                {name: getattr(arguments, name) for name in arguments.tensor_names() if name not in outputs}
            ),
        )
        actual = TaskArgsBuilder(*(spec._replace(value=outputs.get(spec.name, spec.value)) for spec in arguments.specs))
        self._scene.compare_outputs(actual, expected, list(outputs), parameters)

    def _run(self, arguments: TaskArgsBuilder) -> dict[str, torch.Tensor]:
        names = arguments.tensor_names()
        directions = [direction.name for direction in self._scene.CALLABLE["orchestration"]["signature"]][: len(names)]
        if len(directions) < len(names):
            raise TypeError(say("the orchestration's signature has no entry for {name}", name=names[len(directions)]))
        tensors = [getattr(arguments, name).to("npu") for name in names]
        scalars = [_word_of(spec.value) for spec in arguments.specs if isinstance(spec, Scalar)]
        outputs = getattr(torch.ops.ascend, SCENE)(tensors, names, directions, scalars)
        leaving = [name for name, direction in zip(names, directions, strict=True) if direction.endswith("OUT")]
        return {name: output.cpu() for name, output in zip(leaving, outputs, strict=True)}


def _constants_among(tensors: Mapping[str, torch.Tensor]) -> dict[str, float]:
    with torch._C.DisableTorchFunction():
        reals = {name: tensor for name, tensor in tensors.items() if tensor.is_floating_point() and tensor.numel() > 1}
        ranges = {name: tensor.float().aminmax() for name, tensor in reals.items()}
        return {name: float(low) for name, (low, high) in ranges.items() if low == high}


def _is_manual(case: Mapping[str, Any], platform: str) -> bool:
    """A case is marked so for all platforms, or for a list of them."""
    manual = case.get("manual", False)
    return platform in manual if isinstance(manual, list | tuple) else bool(manual)


def _value_of(text: str) -> Any:
    with contextlib.suppress(ValueError, SyntaxError):
        return ast.literal_eval(text)
    return text


def _word_of(scalar: Any) -> int:
    """Returns the 64 bits in which a scalar is passed, as a signed number. Python's own reals go as float32."""
    if isinstance(scalar, float):
        return int.from_bytes(struct.pack("<f", scalar), "little")
    if isinstance(scalar, ctypes.c_float | ctypes.c_double):
        return ctypes.c_int64(int.from_bytes(bytes(scalar), "little")).value
    return ctypes.c_int64(int(getattr(scalar, "value", scalar))).value
