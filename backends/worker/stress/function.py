"""Any torch function on any device, as a black box, with the CPU as its reference."""

import importlib
import inspect
import pickle
import sys
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path
from typing import Any

import torch

from ....core.case import CaseCode
from ....core.errors import NotChecked
from ....core.messages import Message, say
from ....core.sample import Answer, ExampleCall, Operand, Sample
from ....core.tolerance import Tolerance
from ...runner.device_errors import FAULTS, code_in, explained
from ...runner.stress_requests import OfFunction
from ..cases.tensors import dtype_name, leaves, map_leaves
from ..numerics.distributions import has_structure
from ..numerics.references import Function, References
from ..replay.case_code import TensorWriter
from ..replay.recipe_code import Code, literal
from .dispatch import left_to_cpu, types_under_cuda_autocast
from .function_examples import FunctionCall, calls_of
from .modes import in_mode
from .sample_tensors import SampleTensors, range_of, variables
from .signatures import parameters_of, takes_real
from .under_test import DeviceResult, OperatorUnderTest, short_text

# A reproducer of a wrong type under autocast is to fail on that type, and not on float16's rounding.
_UNDER_AUTOCAST = Tolerance(rtol=1e-2, atol=1e-2)


class TorchFunction(OperatorUnderTest):
    """A function with a dotted name, which runs on the device of its arguments."""

    def __init__(self, request: OfFunction, folder: Path) -> None:
        super().__init__(folder)
        self._name, self._device = request.name, request.device
        sys.path.append(str(request.home))
        for module in request.imports:
            _import(module)
        self._function, own_module = _find_function(request.name)
        self._modules = list(dict.fromkeys([*request.imports, own_module]))
        self._device_type = _usable_device_type(request.device)
        # The worker starts again after every crash or hang, and OpInfo takes seconds to import.
        saved = folder / "examples"
        if not saved.exists():
            saved.write_bytes(pickle.dumps(self._find_examples(request)))
        self._calls, self._positional_names, self.examples = pickle.loads(saved.read_bytes())
        self.own_tensors = [[tensor.detach().contiguous() for tensor in call.tensors] for call in self._calls]

    def _find_examples(self, request: OfFunction) -> tuple[list[FunctionCall], list[list[str]], list[ExampleCall]]:
        """Returns valid calls, the names of each one's positional arguments, and each one as an example."""
        calls, names, examples = calls_of(self._function, request), [], []
        for number, call in enumerate(calls):
            parameters = parameters_of(self._function, call.args, call.kwargs)
            names.append(_positional_names(parameters, call))
            examples.append(_example(number, call, parameters))
        self._require_a_reference(calls[0])
        return calls, names, examples

    def _require_a_reference(self, call: FunctionCall) -> None:
        def results() -> list[torch.Tensor]:
            args, kwargs = map_leaves((call.args, call.kwargs), torch.Tensor, torch.clone)
            return leaves(self._function(*args, **kwargs))

        name = self._name
        try:
            first, second = results(), results()
        except Exception as error:
            message = say(
                "{name} fails on the CPU: {error}. Check --input and --attr.", name=name, error=short_text(error)
            )
            raise NotChecked(message) from None
        if not first:
            raise NotChecked(say("{name} returns no tensor, so there is nothing to compare.", name=name))
        for one, other in zip(first, second, strict=True):
            if not torch.allclose(one, other, rtol=0, atol=0, equal_nan=True):
                raise NotChecked(
                    say("{name} gives other results each time on the CPU, so the CPU is no reference.", name=name)
                )

    def _arguments(self, sample: Sample, tensors: Sequence[Any]) -> tuple[tuple[Any, ...], dict[str, Any]]:
        """Returns the example's arguments with these tensors and the sample's scalars in place of its own."""
        call, remaining = self._calls[sample.example], iter(tensors)
        args, kwargs = map_leaves((call.args, call.kwargs), torch.Tensor, lambda _: next(remaining))
        scalars = dict(sample.scalars)
        names = self._positional_names[sample.example]
        args = tuple(scalars.pop(name, value) for name, value in zip(names, args, strict=True))
        return args, kwargs | scalars

    def reference(self, sample: Sample) -> Function:
        def results(*tensors: torch.Tensor) -> list[torch.Tensor]:
            args, kwargs = self._arguments(sample, tensors)
            return leaves(self._function(*args, **kwargs))

        return results

    def refusal(self, sample: Sample, references: References) -> Message | None:
        if references.native:
            return None
        # Where PyTorch refuses a type, there are no semantics to hold the device to.
        return say("the CPU refuses it: {error}", error=references.error)

    def _devices(self, sample: Sample) -> list[str]:
        return [self._device] * len(sample.operands)

    def run(self, sample: Sample, tensors: SampleTensors, detail: bool) -> DeviceResult:
        function, devices = in_mode(sample, self.reference(sample)), self._devices(sample)
        try:
            result = DeviceResult([output.detach().cpu() for output in function(*tensors.on(devices))])
            if detail and sample.mode == "forward":
                result.on_cpu = left_to_cpu(partial(function, *tensors.on(devices)), self._device_type)
            return result
        except Exception as error:
            is_fault = code_in(str(error)) in FAULTS or not self._device_still_works()
            return DeviceResult(ending=Answer("fault" if is_fault else "refused", explained(short_text(error))))

    def _device_still_works(self) -> bool:
        try:
            return torch.ones(1).to(self._device).cpu().item() == 1
        except Exception:
            return False

    def judge(self, sample: Sample, references: References, result: DeviceResult) -> Answer:
        on_cpu = references.native or []
        if sample.mode == "scaler":
            return _judge_scaler(result.outputs[0], on_cpu[0])
        if sample.mode == "autocast":
            on_cuda = types_under_cuda_autocast(self.reference(sample), references.tensors)
            return _judge_autocast(result.outputs[0].dtype, on_cpu[0].dtype, on_cuda[0] if on_cuda else None)
        for at, (output, expected) in enumerate(zip(result.outputs, on_cpu, strict=False)):
            if output.shape != expected.shape:
                detail = say(
                    "the result is {shape}, and the CPU's {expected}", shape=[*output.shape], expected=[*expected.shape]
                )
                return Answer("wrong", detail, output=at)
        return self.judge_for(sample, references).answer(result.outputs, checks_types=True)

    def forward_code(self, sample: Sample, answer: Answer, folder: Path) -> CaseCode | None:
        writer, names = TensorWriter(), variables(sample)
        args, kwargs = self._arguments(sample, [Code(name) for name in names])
        arguments = [*(literal(value) for value in args), *(f"{key}={literal(value)}" for key, value in kwargs.items())]
        call = f"{self._name}({', '.join(arguments)})"
        output = answer.output if sample.mode == "forward" else 0
        return CaseCode(
            call=call,
            names=names,
            inputs=self.input_lines(sample, self._devices(sample), writer.exact),
            reference=[f"result = {call}", f"return result[{output}] if isinstance(result, (list, tuple)) else result"],
            expected=None,
            actual=[f"actual = returned[{output}].cpu()"],
            tolerance=answer.tolerance,
            data=writer.data,
            helpers=[f"import {module}  # noqa: F401" for module in self._modules if module != "torch"],
        )


def _import(name: str) -> Any:
    try:
        return importlib.import_module(name)
    except Exception as error:
        message = say(
            "{name} cannot be imported: {error}. Check --import and PYTHONPATH.", name=name, error=short_text(error)
        )
        raise NotChecked(message) from None


def _find_function(name: str) -> tuple[Callable[..., Any], str]:
    """Returns the function of a dotted name, and the module that a reproducer must import for it."""
    root, *attributes = name.split(".")
    found, path, module = _import(root), root, root
    for attribute in attributes:
        if path in sys.modules:
            module = path
        if not hasattr(found, attribute):
            try:
                importlib.import_module(f"{path}.{attribute}")
            except ImportError:
                message = say("{owner} has no {name}. Check the name, and --import.", owner=path, name=attribute)
                raise NotChecked(message) from None
        found, path = getattr(found, attribute), f"{path}.{attribute}"
    if not callable(found) or inspect.isclass(found):
        raise NotChecked(say("{name} is not a function. Give one, such as torch.nn.functional.softplus.", name=name))
    return found, "torch" if root == "torch" else module


def _usable_device_type(device: str) -> str:
    """Returns the type of a device that works, and that is not the CPU in disguise."""
    try:
        device_type = torch.ones(1).to(device).device.type
    except Exception as error:
        message = say(
            "--device {device} cannot be used: {error}. If a package brings it, name that with --import.",
            device=device,
            error=short_text(error),
        )
        raise NotChecked(message) from None
    if device_type in ("cpu", "meta") or hasattr(sys.modules.get("torch_npu"), "emulator"):
        raise NotChecked(
            say(
                "--device {device} runs torch's own operators on the CPU, which is the reference, so the "
                "comparison would prove nothing. Give another device.",
                device=device,
            )
        )
    return device_type


def _positional_names(parameters: list[inspect.Parameter], call: FunctionCall) -> list[str]:
    return [parameters[at].name if at < len(parameters) else f"argument{at}" for at in range(len(call.args))]


def _example(number: int, call: FunctionCall, parameters: list[inspect.Parameter]) -> ExampleCall:
    given = dict(zip(_positional_names(parameters, call), call.args, strict=True)) | call.kwargs
    tensors = call.tensors
    data = _data_positions(tensors)
    operands = [
        Operand(tuple(tensor.shape), dtype_name(tensor), name=name, role="data" if at in data else "kept")
        for at, (name, tensor) in enumerate(zip(_tensor_names(given), tensors, strict=True))
    ]
    reals = {parameter.name: parameter for parameter in parameters if takes_real(parameter)}
    defaults = {
        name: parameter.default for name, parameter in reals.items() if parameter.default is not parameter.empty
    }
    scalars = defaults | {name: value for name, value in given.items() if type(value) is float or name in reals}
    return ExampleCall(
        call.source,
        Sample(number, tuple(operands)),
        ranges={at: range_of(tensors[at]) for at in data},
        scalars=tuple((name, value) for name, value in scalars.items() if value is None or type(value) in (int, float)),
        defaults=tuple(defaults.items()),
        edges=call.edges,
    )


def _tensor_names(given: dict[str, Any]) -> list[str]:
    names = []
    for name, value in given.items():
        for index in range(len(leaves(value))):
            names.append(f"{name}[{index}]" if isinstance(value, list | tuple) else name)
    return names


def _data_positions(tensors: list[torch.Tensor]) -> list[int]:
    """Returns the tensors whose values may be changed: the reals, or else those of the first one's type."""
    candidates = [at for at, tensor in enumerate(tensors) if tensor.is_floating_point()]
    if not candidates:
        candidates = [at for at, tensor in enumerate(tensors) if tensor.dtype == tensors[0].dtype]
    return [at for at in candidates if not has_structure(tensors[at])] or candidates[:1]


def _judge_scaler(on_device: torch.Tensor, on_cpu: torch.Tensor) -> Answer:
    """Judges two results of `training.skips_step`."""
    if on_cpu.any():
        return Answer("invalid", say("the gradient stays finite on the CPU too"))
    is_finite, takes_step = on_device.tolist()
    if not takes_step:
        return Answer("right")
    if is_finite:
        return Answer("wrong", say("the backward pass turns it into a finite one"), dtype="bool")
    return Answer("wrong", say("GradScaler does not notice it"), dtype="bool")


def _judge_autocast(on_device: torch.dtype, on_cpu: torch.dtype, on_cuda: torch.dtype | None) -> Answer:
    """Accepts the type that either of PyTorch's own backends gives."""
    if on_device in (on_cpu, on_cuda):
        return Answer("right")
    if on_cuda is None:
        return Answer("invalid", say("its type under CUDA's autocast could not be learnt"))
    given, expected = str(on_device).removeprefix("torch."), str(on_cuda).removeprefix("torch.")
    detail = say("the result is {dtype}, and PyTorch's is {expected}", dtype=given, expected=expected)
    return Answer("wrong-type", detail, dtype=given, expected_dtype=expected, tolerance=_UNDER_AUTOCAST)
