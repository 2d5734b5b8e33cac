"""Any torch function on any device, as a black box, with the CPU as its reference."""

import functools
import importlib
import inspect
import pickle
import sys
from collections.abc import Callable, Sequence
from itertools import count
from pathlib import Path
from typing import Any

import torch

from ....core.case import CaseCode
from ....core.errors import NotChecked
from ....core.sample import Answer, ExampleCall, Operand, Sample
from ....core.tolerance import Tolerance
from ...runner.device_errors import FAULTS, code_in
from ...runner.stress_requests import OfFunction
from ..cases.tensors import dtype_name, leaves, map_leaves
from ..numerics.distributions import has_structure
from ..numerics.references import Function, References
from ..replay.case_code import TensorWriter
from ..replay.recipe_code import Code, literal
from .builtins import left_to_cpu, types_under_cuda_autocast
from .function_examples import Call, calls_of
from .making import Tensors, spread_of, variables
from .signatures import parameters_of, takes_real
from .subject import Ran, Subject, first_line

_HALF = Tolerance(1e-2, 1e-2)


def _import(name: str) -> Any:
    try:
        return importlib.import_module(name)
    except Exception as error:
        raise NotChecked(f"{name} cannot be imported: {first_line(error)}. Check --import and PYTHONPATH.") from None


def _module_of(name: str) -> str:
    """The longest start of a dotted name that is a module."""
    parts = name.split(".")
    _import(parts[0])
    for length in range(1, len(parts)):
        if not hasattr(functools.reduce(getattr, parts[1:length], sys.modules[parts[0]]), parts[length]):
            try:
                importlib.import_module(".".join(parts[: length + 1]))
            except ImportError:
                raise NotChecked(
                    f"{'.'.join(parts[:length])} has no {parts[length]}. Check the name, and --import."
                ) from None
    return (
        parts[0]
        if parts[0] == "torch"
        else next(n for n in (name.rsplit(".", k)[0] for k in count(1)) if n in sys.modules)
    )


class FunctionSubject(Subject):
    def __init__(self, request: OfFunction, folder: Path) -> None:
        super().__init__(folder)
        sys.path.append(str(request.home))
        for module in request.imports:
            _import(module)
        self._modules = [*request.imports, _module_of(request.name)]
        root, *path = request.name.split(".")
        self._name, self._device = request.name, request.device
        self._function: Callable[..., Any] = functools.reduce(getattr, path, sys.modules[root])
        self._require_device()
        # The worker starts again after every crash or hang, and OpInfo takes seconds to import.
        if not (saved := folder / "examples").exists():
            self._calls = calls_of(self._function, request)
            self.own = [call.tensors for call in self._calls]
            self._parameters = [parameters_of(self._function, call.args, call.kwargs) for call in self._calls]
            self.examples = [self._example(number, call) for number, call in enumerate(self._calls)]
            self._require_a_reference()
            names = [[parameter.name for parameter in own] for own in self._parameters]
            saved.write_bytes(pickle.dumps((self._calls, names, self.examples)))
        self._calls, self._names, self.examples = pickle.loads(saved.read_bytes())
        self.own = [[tensor.detach().contiguous() for tensor in call.tensors] for call in self._calls]

    def _require_device(self) -> None:
        if not callable(self._function) or inspect.isclass(self._function):
            raise NotChecked(f"{self._name} is not a function. Give one, such as torch.nn.functional.softplus.")
        try:
            self._type = torch.ones(1).to(self._device).device.type
        except Exception as error:
            raise NotChecked(
                f"--device {self._device} cannot be used: {first_line(error)}. If a package brings it, name that "
                "with --import."
            ) from None
        if self._type in ("cpu", "meta") or hasattr(sys.modules.get("torch_npu"), "emulator"):
            raise NotChecked(
                f"--device {self._device} runs torch's own operators on the CPU, which is the reference, so the "
                "comparison would prove nothing. Give another device."
            )

    def _require_a_reference(self) -> None:
        call = self._calls[0]
        try:
            first, second = (leaves(self._function(*a, **k)) for a, k in [self._copy_of(call), self._copy_of(call)])
        except Exception as error:
            raise NotChecked(f"{self._name} fails on the CPU: {first_line(error)}. Check --input and --attr.") from None
        if not first:
            raise NotChecked(f"{self._name} returns no tensor, so there is nothing to compare.")
        if not all(torch.allclose(a, b, 0, 0, equal_nan=True) for a, b in zip(first, second, strict=True)):
            raise NotChecked(f"{self._name} gives other results each time on the CPU, so the CPU is no reference.")

    @staticmethod
    def _copy_of(call: Call) -> tuple[tuple[Any, ...], dict[str, Any]]:
        return map_leaves((call.args, call.kwargs), torch.Tensor, torch.clone)

    def _example(self, number: int, call: Call) -> ExampleCall:
        parameters, tensors = self._parameters[number], call.tensors
        positional = [*(p.name for p in parameters), *(f"argument{n}" for n in range(len(parameters), len(call.args)))]
        given = dict(zip(positional, call.args, strict=False)) | call.kwargs
        names = [
            name + f"[{n}]" * isinstance(v, list | tuple) for name, v in given.items() for n in range(len(leaves(v)))
        ]
        data = [at for at, x in enumerate(tensors) if x.is_floating_point()]
        data = data or [at for at, x in enumerate(tensors) if x.dtype == tensors[0].dtype]
        data = [at for at in data if not has_structure(tensors[at])] or data[:1]
        operands = [
            Operand(tuple(x.shape), dtype_name(x), name=name, role="data" if at in data else "kept")
            for at, (name, x) in enumerate(zip(names, tensors, strict=True))
        ]
        defaults = {p.name: p.default for p in parameters if takes_real(p) and p.default is not p.empty}
        reals = {
            name: v
            for name, v in given.items()
            if type(v) is float or any(p.name == name and takes_real(p) for p in parameters)
        }
        scalars = {name: v for name, v in (defaults | reals).items() if v is None or type(v) in (int, float)}
        spreads = {at: spread_of(tensors[at]) for at in data}
        sample = Sample(number, tuple(operands))
        return ExampleCall(
            call.source, sample, spreads, tuple(scalars.items()), defaults=tuple(defaults.items()), edges=call.edges
        )

    def _arguments(self, sample: Sample, tensors: Sequence[Any]) -> tuple[tuple[Any, ...], dict[str, Any]]:
        call, positions, scalars = self._calls[sample.example], count(), dict(sample.scalars)
        args, kwargs = map_leaves((call.args, call.kwargs), torch.Tensor, lambda _: tensors[next(positions)])
        names = [
            *self._names[sample.example],
            *(f"argument{n}" for n in range(len(self._names[sample.example]), len(args))),
        ]
        return tuple(scalars.pop(name, value) for name, value in zip(names, args, strict=False)), kwargs | scalars

    def reference(self, sample: Sample) -> Function:
        def results(*tensors: torch.Tensor) -> list[torch.Tensor]:
            args, kwargs = self._arguments(sample, tensors)
            return leaves(self._function(*args, **kwargs))

        return results

    def refusal(self, sample: Sample, references: References) -> str | None:
        """Where PyTorch refuses a type, there are no semantics to hold the device to."""
        return None if references.native else f"the CPU refuses it: {references.error}"

    def _devices(self, sample: Sample) -> list[str]:
        return [self._device] * len(sample.operands)

    def run(self, sample: Sample, tensors: Tensors, detail: bool) -> Ran:
        try:
            placed, function = tensors.on(self._devices(sample)), self.observed(sample, self.reference(sample))
            ran = Ran([result.detach().cpu() for result in function(*placed)])
            if detail and sample.mode == "forward":
                ran.on_cpu = left_to_cpu(functools.partial(function, *tensors.on(self._devices(sample))), self._type)
            return ran
        except Exception as error:
            is_fault = code_in(str(error)) in FAULTS or not self._is_sound()
            return Ran(ending=Answer("fault" if is_fault else "refused", first_line(error)))

    def _is_sound(self) -> bool:
        try:
            return torch.ones(1).to(self._device).cpu().item() == 1
        except Exception:
            return False

    def judge(self, sample: Sample, references: References, ran: Ran) -> Answer:
        native = references.native or []
        if sample.mode == "scaler":
            is_finite, steps = ran.outputs[0].tolist()
            if native[0].any():
                return Answer("invalid", "the gradient stays finite on the CPU too")
            lost = "the backward pass turns it into a finite one" if is_finite else "GradScaler does not notice it"
            return Answer("wrong", lost, dtype="bool") if steps else Answer("right")
        if sample.mode == "autocast":
            return self._under_autocast(sample, references, ran)
        for at, (output, model) in enumerate(zip(ran.outputs, native, strict=False)):
            if output.shape != model.shape:
                return Answer("wrong", f"the result is {[*output.shape]}, and the CPU's {[*model.shape]}", output=at)
        return self.judge_for(sample, references).answer(ran.outputs, True)

    def _under_autocast(self, sample: Sample, references: References, ran: Ran) -> Answer:
        got, on_cpu = ran.outputs[0].dtype, (references.native or [])[0].dtype
        on_cuda = types_under_cuda_autocast(self.reference(sample), references.tensors)
        if on_cuda is None and got != on_cpu:
            return Answer("invalid", "its type under CUDA's autocast could not be learnt")
        if on_cuda is None or got in (on_cpu, on_cuda[0]):
            return Answer("right")
        given, expected = (str(dtype).removeprefix("torch.") for dtype in (got, on_cuda[0]))
        detail = f"the result is {given}, and PyTorch's is {expected}"
        return Answer("wrong-type", detail, dtype=given, expected_dtype=expected, tolerance=_HALF)

    def forward_code(self, sample: Sample, answer: Answer, folder: Path) -> CaseCode | None:
        writer, names = TensorWriter(), variables(sample)
        args, kwargs = self._arguments(sample, [Code(name) for name in names])
        call = f"{self._name}({', '.join([*map(literal, args), *(f'{k}={literal(v)}' for k, v in kwargs.items())])})"
        output = answer.output * (sample.mode == "forward")
        return CaseCode(
            call=call,
            names=names,
            inputs=self.input_lines(sample, self._devices(sample), writer.exact),
            reference=[f"result = {call}", f"return result[{output}] if isinstance(result, (list, tuple)) else result"],
            expected=None,
            actual=[f"actual = returned[{output}].cpu()"],
            tolerance=answer.tolerance,
            data=writer.data,
            helpers=[f"import {module}  # noqa: F401" for module in dict.fromkeys(self._modules) if module != "torch"],
        )
