"""What a scene test imports from simpler, whose own packages need its compiled runtime."""

import copy
import enum
import sys
from collections.abc import Callable
from pathlib import Path
from types import ModuleType
from typing import Any, ClassVar, NamedTuple

import torch

ArgDirection = enum.Enum("ArgDirection", ["SCALAR", "IN", "OUT", "INOUT"], start=0)


class TensorArg(NamedTuple):
    """A tensor that the orchestration is given."""

    name: str
    value: Any


class Scalar(NamedTuple):
    """A number that the orchestration is given."""

    name: str
    value: Any


class TaskArgsBuilder:
    """The arguments of a case in their order. Each is also an attribute."""

    def __init__(self, *specs: TensorArg | Scalar) -> None:
        self.specs = list(specs)

    def __getattr__(self, name: str) -> Any:
        for spec in vars(self).get("specs", ()):
            if spec.name == name:
                return spec.value
        raise AttributeError(name)

    def add_tensor(self, name: str, value: Any) -> None:
        self.specs.append(TensorArg(name, value))

    def add_scalar(self, name: str, value: Any) -> None:
        self.specs.append(Scalar(name, value))

    def tensor_names(self) -> list[str]:
        return [spec.name for spec in self.specs if isinstance(spec, TensorArg)]

    def clone(self) -> "TaskArgsBuilder":
        copies = (spec.value.clone() if isinstance(spec, TensorArg) else copy.copy(spec.value) for spec in self.specs)
        return TaskArgsBuilder(*(spec._replace(value=value) for spec, value in zip(self.specs, copies, strict=True)))


class SceneTestCase:
    """The defaults of a scene's class."""

    CASES: ClassVar[list[dict[str, Any]]] = []
    RTOL = ATOL = 1e-5
    SKIP_GOLDEN = False

    def compare_outputs(
        self, actual: TaskArgsBuilder, expected: TaskArgsBuilder, names: list[str], params: Any
    ) -> None:
        """Asserts that each named output is within the class's tolerance."""
        __tracebackhide__ = True
        for name in names:
            torch.testing.assert_close(getattr(actual, name), getattr(expected, name), rtol=self.RTOL, atol=self.ATOL)


def scene_test(**placement: Any) -> Callable[[type], type]:
    """Leaves the class as it is. Its level and its runtime have been read from the source."""
    return lambda scene: scene


def install(repository: Path) -> None:
    """Makes these importable under simpler's names. Its references, in `simpler_setup.goldens`, stay the real ones."""
    offered = {
        "simpler": (),
        "simpler.task_interface": (ArgDirection,),
        "simpler_setup": (Scalar, SceneTestCase, TaskArgsBuilder, TensorArg, scene_test),
    }
    for name, members in offered.items():
        module = sys.modules[name] = ModuleType(name)
        vars(module).update({member.__name__: member for member in members})
    sys.modules["simpler_setup"].__path__ = [str(repository / "simpler_setup")]
