"""An operator of the user's project, with the references that its tests showed."""

import math
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import torch

from ....core.case import CaseCode, InputChange
from ....core.kinds.ordering import ENDLESS, HANG
from ....core.messages import Message, say, verbatim
from ....core.sample import Answer, Sample
from ....core.trace import Hazard, Launch
from ....core.trial import Conditions, Schedule
from ...runner.device_errors import explained
from ...runner.memory import is_shortage
from ...runner.stress_requests import OfProject
from ..cases.calls import SavedCall, SavedTensor
from ..cases.recipes import Recipe
from ..cases.saved_case import SavedCase, load_reference
from ..cases.tensors import as_array, leaves, map_leaves
from ..device import open_device
from ..errors import is_marked_as_gap
from ..numerics.references import Function, References
from ..replay.case_code import Written, describe
from ..replay.changed_inputs import InvalidInputs, refuse_baked_sizes
from .modes import in_mode
from .project_examples import example_of, real_arguments
from .sample_tensors import SampleTensors, variables
from .under_test import DeviceResult, OperatorUnderTest, short_text, types_of

_ON_ONE_CORE = Conditions(Schedule(), cores=1)


class ProjectOperator(OperatorUnderTest):
    """An operator whose examples are the saved calls of its tests."""

    def __init__(self, request: OfProject, folder: Path) -> None:
        super().__init__(folder)
        self._context, self._device = request.job.context, open_device(request.job)
        self._parts: list[list[SavedCase]] = []  # of each example: one for each output that its test compares
        self.examples, self.own_tensors = [], []
        for number, described in enumerate(request.cases):
            saved = SavedCase.read(described.saved)
            tensors = [tensor.contiguous() for tensor in saved.parts[0].call.cpu_tensors()]
            self._parts.append(saved.parts)
            self.own_tensors.append(tensors)
            self.examples.append(example_of(number, described, saved, tensors))

    def _case(self, sample: Sample) -> SavedCase:
        return self._parts[sample.example][0]

    def _parts_of(self, sample: Sample) -> list[SavedCase]:
        """Returns the comparisons that count. Gradients take only the first output, as statistics seldom have any."""
        parts = self._parts[sample.example]
        return parts if sample.mode == "forward" else parts[:1]

    def _devices(self, sample: Sample) -> list[str]:
        return [saved.device for saved in self._case(sample).call.tensors]

    def _arguments(self, sample: Sample, tensors: Sequence[torch.Tensor]) -> tuple[tuple[Any, ...], dict[str, Any]]:
        """Returns the example's arguments with these tensors and the sample's scalars in place of its own."""
        call, remaining, scalars = self._case(sample).call, iter(tensors), dict(sample.scalars)
        args, kwargs = map_leaves(call.arguments, SavedTensor, lambda _: next(remaining))
        args = tuple(scalars.get(name, value) for name, value in zip(call.parameter_names, args, strict=False))
        return args, {name: scalars.get(name, value) for name, value in kwargs.items()}

    def _call(self, sample: Sample, tensors: Sequence[torch.Tensor]) -> SavedCall:
        return SavedCall.of(self._case(sample).call.operator, *self._arguments(sample, tensors))

    def _compared(self, sample: Sample, tensors: list[torch.Tensor]) -> list[torch.Tensor]:
        """Returns what the test compares, given the call's results followed by its arguments."""
        compared = []
        for part in self._parts_of(sample):
            if isinstance(part.actual, Recipe) and part.reference is not None:
                compared.append(part.actual(tensors))
            elif isinstance(part.actual, int) and isinstance(part.reference, Recipe):
                compared.append(tensors[part.actual])
            else:
                compared += [tensors[at] for at in part.outputs]
        return compared

    def reference(self, sample: Sample) -> Function:
        references: list[Any] = [_with_scalars(part, sample) for part in self._parts_of(sample)]
        if references[0] is None:
            return lambda *tensors: []
        if isinstance(references[0], Recipe):
            return lambda *tensors: [recipe(tensors) for recipe in references]
        function = load_reference(references[0])

        def results(*tensors: torch.Tensor) -> list[torch.Tensor]:
            args, kwargs = self._arguments(sample, tensors)
            return [torch.as_tensor(array) for array in leaves(function(*args, **kwargs), (torch.Tensor, np.ndarray))]

        return results

    def refusal(self, sample: Sample, references: References) -> Message | None:
        example = self.examples[sample.example]
        if sample.shape != example.sample.shape and math.prod(example.sample.shape):
            try:
                for part in self._parts_of(sample):
                    refuse_baked_sizes(part, example.sample.shape, sample.shape)
            except InvalidInputs as error:
                return error.message
        return None if example.no_reference else super().refusal(sample, references)

    def run(self, sample: Sample, tensors: SampleTensors, detail: bool) -> DeviceResult:
        device = self._device
        # The emulator's own limit comes first, since it can tell where the kernel is stuck.
        conditions = replace(sample.conditions, seconds=min(device.seconds, self.seconds / 2))
        device.configure(conditions, detail)
        placed = tensors.on(self._devices(sample))
        call = self._call(sample, placed)
        device.prepare(call)
        outputs, error = [], None
        try:
            outputs = call.invoke() if sample.mode == "forward" else self._invoke_in_mode(sample, placed)
        except Exception as raised:
            error = raised
        result = DeviceResult(launches=device.take_launches())
        result.ending = _ending(result.launches, error, had_full_time=conditions.seconds == device.seconds)
        if result.ending is None and sample.mode == "forward":
            outputs = self._explore(sample, call, outputs, conditions, result, detail)
        if device.is_usable:
            result.outputs = [output.detach().cpu() for output in outputs]
        device.symbolize(result.launches)
        return result

    def _invoke_in_mode(self, sample: Sample, placed: list[torch.Tensor]) -> list[torch.Tensor]:
        def forward(*tensors: torch.Tensor) -> list[torch.Tensor]:
            args, kwargs = self._arguments(sample, tensors)
            returned = leaves(self._case(sample).call.function(*args, **kwargs))
            node = returned[0].grad_fn if returned else None
            if node is None or "NotImplemented" in node.name():
                raise NotImplementedError("the operator has no gradient")
            return self._compared(sample, [*returned, *tensors])

        return in_mode(sample, forward)(*placed)

    def _explore(
        self,
        sample: Sample,
        call: SavedCall,
        tensors: list[torch.Tensor],
        conditions: Conditions,
        result: DeviceResult,
        detail: bool,
    ) -> list[torch.Tensor]:
        """Repeats a call under other schedules and poison, and enters what that shows. Returns what is to be judged."""
        case = self._case(sample)
        outputs = {position: tensors[position] for position in case.outputs}
        found = self._device.explore(call, outputs, result.launches, conditions)
        compared = self._compared(sample, found.tensors or tensors)
        if found.from_poison and case.reference is None:
            result.ending = Answer("wrong", say("memory that nothing wrote reaches the output"), is_garbage=True)
        if detail:
            result.tile = _largest_store(result.launches) // _widest_element(outputs)
            for position, output in outputs.items():
                suspects = found.from_poison.get(position, np.flatnonzero(~np.isfinite(as_array(output))))
                self._follow(sample, call, position, suspects, result.launches)
        result.ending = _ending(result.launches, None, had_full_time=True) or result.ending
        return compared

    def _follow(
        self, sample: Sample, call: SavedCall, position: int, elements: np.ndarray, launches: list[Launch]
    ) -> None:
        """Follows elements of an output back, and adds the hazards at their origins, unless an error is known."""
        if not len(elements) or any(hazard.is_error for hazard in _hazards(launches)):
            return
        copies = [replace(launch, hazards=[]) for launch in launches]
        self._device.follow(call, sample.conditions, copies, position, elements, are_wrong=True)
        for launch, followed in zip(launches, copies, strict=True):
            # Whether those elements are wrong is for the reference to say.
            launch.hazards += [replace(hazard, changed_elements=0) for hazard in followed.hazards]

    def _on_one_core(self, sample: Sample, tensors: Sequence[torch.Tensor]) -> list[torch.Tensor]:
        """Returns the operator's own result on one core and contiguous inputs, or nothing if that is not sound."""
        self._device.configure(_ON_ONE_CORE)
        placed = [tensor.to(device) for tensor, device in zip(tensors, self._devices(sample), strict=True)]
        try:
            results = self._compared(sample, self._call(sample, placed).invoke())
        except Exception:
            results = []
        # In program order, a race does no harm.
        if not all(hazard.is_race for hazard in _hazards(self._device.take_launches())):
            return []
        return [result.cpu() for result in results]

    def judge(self, sample: Sample, references: References, result: DeviceResult) -> Answer:
        if self._case(sample).reference is None:
            alone = self._on_one_core(sample, references.tensors)
            if not alone:
                return Answer("invalid", say("it has no result on one core to be compared with"))
            references = References(lambda *tensors: alone, references.tensors, [])
        checks_types = self._has_reference_types(sample, references)
        return self.judge_for(sample, references).answer(result.outputs, checks_types)

    def _has_reference_types(self, sample: Sample, references: References) -> bool:
        """Tells whether the types of the reference's results are the ones that the operator should give.

        That is so for other types than the test's if PyTorch chose them, and no cast of the test's author, and if
        the operator agrees with PyTorch on the test's own types.
        """
        case = self._case(sample)
        if case.reference is None or references.has_casts or isinstance(case.actual, Recipe):
            return False
        if sample.mode != "forward" or types_of(sample) == types_of(self.examples[sample.example].sample):
            return False
        parts = self._parts_of(sample)
        self._device.configure(Conditions())
        own_results = self._compared(sample, case.call.invoke())[: len(parts)]
        self._device.take_launches()
        expected = [part.expected.dtype for part in parts if part.expected is not None]
        return [result.dtype for result in own_results] == expected

    def forward_code(self, sample: Sample, answer: Answer, folder: Path) -> CaseCode | None:
        tensors, parts = self.tensors_of(sample), self._parts_of(sample)
        case = parts[min(answer.output, len(parts) - 1)]
        call = self._call(sample, tensors.on(self._devices(sample)))
        is_recorded = isinstance(case.reference, Recipe) or isinstance(case.actual, Recipe)
        if case.reference and is_recorded:
            actual = case.actual
        else:
            actual = case.outputs[answer.output if sample.mode == "forward" else 0]
        varied = replace(case, call=call, reference=_with_scalars(case, sample), actual=actual, judge=answer.tolerance)
        if case.reference:
            varied.expected = varied.expected_for(call)
        else:
            varied.expected = self._on_one_core(sample, tensors.plain())[answer.output]

        def inputs(written: Written) -> tuple[list[str], list[str]]:
            return self.input_lines(sample, self._devices(sample), written), variables(sample)

        return describe(varied, self._context, InputChange(), folder, inputs)


def _with_scalars(case: SavedCase, sample: Sample) -> Recipe | str | None:
    """Returns a case's reference. A recorded one gets the sample's scalars where it has the example's."""
    if not isinstance(case.reference, Recipe) or not sample.scalars:
        return case.reference
    new = {real_arguments(case.call)[name]: value for name, value in sample.scalars}
    return case.reference.with_arguments((float,), lambda number: new.get(number, number))


def _hazards(launches: list[Launch]) -> list[Hazard]:
    return [hazard for launch in launches for hazard in launch.hazards]


def _largest_store(launches: list[Launch]) -> int:
    transfers = [transfer for launch in launches for transfer in launch.transfers or ()]
    return max((transfer.bytes * transfer.count for transfer in transfers if transfer.write), default=0)


def _widest_element(outputs: dict[int, torch.Tensor]) -> int:
    return max((output.element_size() for output in outputs.values()), default=1)


def _ending(launches: list[Launch], error: Exception | None, had_full_time: bool) -> Answer | None:
    """Returns the answer, if how the call ended decides it whatever the values are."""
    hazards = _hazards(launches)
    is_gap = error is not None and (is_shortage(error) or is_marked_as_gap(error))
    is_cut_short = not had_full_time and any(hazard.kind is ENDLESS for hazard in hazards)
    if is_gap or is_cut_short or any(hazard.kind.is_gap for hazard in hazards):
        if error:
            return Answer("invalid", verbatim(short_text(error)))
        return Answer("invalid", say("the emulator cannot run it, or not in time"))
    if errors := [hazard for hazard in hazards if hazard.is_error]:
        return _answer_for(next((hazard for hazard in errors if hazard.fatal), errors[0]))
    if error:
        return Answer("refused", explained(short_text(error)))
    return None


def _answer_for(hazard: Hazard) -> Answer:
    if hazard.kind.finding is HANG:
        return Answer("hang", say("the kernel never finishes"))
    if hazard.fatal and "text" in hazard.facts:
        return Answer("fault", explained(hazard.facts["text"]))
    if hazard.fatal:
        return Answer("fault", say("the kernel stops with a fault"))
    if hazard.is_race:
        return Answer("wrong", say("the result depends on the schedule"), is_garbage=True)
    return Answer("wrong", say("the kernel damages memory"), is_garbage=True)
