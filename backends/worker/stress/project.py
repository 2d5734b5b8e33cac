"""An operator of the user's project, with the references that its tests showed."""

import math
import pickle
from collections.abc import Sequence
from dataclasses import replace
from itertools import count
from pathlib import Path
from typing import Any

import numpy as np
import torch

from ....core.case import Case, CaseCode, InputChange
from ....core.sample import Answer, ExampleCall, Operand, Role, Sample
from ....core.trace import GAPS, Launch
from ....core.trial import Conditions, Schedule
from ...runner.jobs import GAP_MARKERS
from ...runner.memory import is_shortage
from ...runner.stress_requests import OfProject
from ..cases.calls import SavedCall, SavedTensor
from ..cases.recipes import Apply, Recipe, may_derive_from
from ..cases.saved_case import SavedCase, load_reference
from ..cases.tensors import as_array, dtype_name, leaves, map_leaves
from ..device import open_device
from ..numerics.distributions import has_structure
from ..numerics.references import Function, References
from ..replay.case_code import Written, describe
from ..replay.changed_inputs import InvalidInputs, refuse_baked_sizes
from .making import Tensors, spread_of, variables
from .subject import Ran, Subject, first_line

_HANGS = ("hang", "endless")
_ALONE = Conditions(Schedule(), cores=1)


class ProjectSubject(Subject):
    def __init__(self, request: OfProject, folder: Path) -> None:
        super().__init__(folder)
        self._context, self._device = request.job.context, open_device(request.job)
        saved: list[SavedCase] = [pickle.loads(case.saved.read_bytes()) for case in request.cases]
        self._parts = [case.parts for case in saved]
        self._cases = [parts[0] for parts in self._parts]
        self.own = [[tensor.contiguous() for tensor in leaves(case.call.restore("cpu"))] for case in self._cases]
        self.examples = [self._example(number, case, saved[number]) for number, case in enumerate(request.cases)]

    def _example(self, number: int, described: Case, saved: SavedCase) -> ExampleCall:
        case, parts, own = self._cases[number], self._parts[number], self.own[number]
        recipes = [part.reference for part in parts if isinstance(part.reference, Recipe)]
        read = {at for recipe in recipes for at in recipe.inputs} or set(range(len(own)))
        no_reference = None if recipes else described.no_reference
        written = {position - case.returned for position in case.outputs}
        data = [at for at in sorted(read) if own[at].is_floating_point()]
        if not any(tensor.is_floating_point() for tensor in own):  # integers are then data, if they map to the output
            data = [at for at in sorted(read) if case.expected is not None and own[at].shape == case.expected.shape]
        data = [at for at in data if not has_structure(own[at])] or data[:1]
        roles: list[Role] = [
            "data" if at in data else "output" if at in written - read else "kept" for at in range(len(own))
        ]
        operands = (
            Operand(tuple(own[at].shape), dtype_name(own[at]), name=name, role=roles[at], is_written=at in written)
            for at, name in enumerate(case.call.names)
        )
        unread = [name for at, name in enumerate(case.call.names) if at not in read | written]
        fixed = f"the reference does not read {unread[0]}, which may depend on the other inputs" if unread else None
        if no_reference and "kept" in roles:
            fixed = "without a reference, other indices or masks might not be valid"
        is_by_position = recipes and all(isinstance(part.actual, int) for part in parts)
        compared = [part.actual for part in parts] if is_by_position else case.outputs
        tolerances = [described.tolerance if part is saved else part.judge for part in parts]
        return ExampleCall(
            described.test,
            Sample(number, tuple(operands)),
            {at: spread_of(own[at]) for at in data},
            tuple((name, value) for name, value in _reals(case.call).items() if _is_followed(parts, value)),
            tolerance=tolerances[0],
            later_tolerances=tuple(tolerances[1:]),
            no_reference=no_reference,
            is_recorded=isinstance(case.reference, Recipe),
            fixed=fixed,
            uncompared=tuple(case.name(at) for at in case.outputs if at not in compared and at not in case.aliases),
        )

    def _devices(self, sample: Sample) -> list[str]:
        return [saved.device for saved in self._cases[sample.example].call.tensors]

    def _arguments(self, sample: Sample, tensors: Sequence[torch.Tensor]) -> tuple[tuple[Any, ...], dict[str, Any]]:
        call, positions, scalars = self._cases[sample.example].call, count(), dict(sample.scalars)
        args, kwargs = map_leaves(call.arguments, SavedTensor, lambda _: tensors[next(positions)])
        named = zip(call.parameter_names, args, strict=False)
        return tuple(scalars.get(name, v) for name, v in named), {k: scalars.get(k, v) for k, v in kwargs.items()}

    def _call(self, sample: Sample, tensors: Sequence[torch.Tensor]) -> SavedCall:
        return SavedCall.of(self._cases[sample.example].call.operator, *self._arguments(sample, tensors))

    def _parts_of(self, sample: Sample) -> list[SavedCase]:
        """Gradients are taken through the first output alone, since statistics seldom have any."""
        parts = self._parts[sample.example]
        return parts if sample.mode == "forward" else parts[:1]

    def _compared(self, sample: Sample, tensors: list[torch.Tensor]) -> list[torch.Tensor]:
        compared = []
        for part in self._parts_of(sample):
            if isinstance(part.actual, Recipe) and part.reference is not None:
                compared.append(part.actual(tensors))
            elif isinstance(part.actual, int) and isinstance(part.reference, Recipe):
                compared.append(tensors[part.actual])
            else:
                compared += [tensors[at] for at in part.outputs]
        return compared

    def _recipe(self, sample: Sample, case: SavedCase) -> Recipe | str | None:
        if not isinstance(case.reference, Recipe) or not sample.scalars:
            return case.reference
        new = {_reals(case.call)[name]: value for name, value in sample.scalars}
        return Recipe(
            [
                replace(step, arguments=map_leaves(step.arguments, float, lambda number: new.get(number, number)))
                if isinstance(step, Apply)
                else step
                for step in case.reference.steps
            ]
        )

    def reference(self, sample: Sample) -> Function:
        references: list[Any] = [self._recipe(sample, part) for part in self._parts_of(sample)]
        if (reference := references[0]) is None:
            return lambda *tensors: []
        if isinstance(reference, Recipe):
            return lambda *tensors: [recipe(tensors) for recipe in references]
        function = load_reference(reference)

        def results(*tensors: torch.Tensor) -> list[torch.Tensor]:
            args, kwargs = self._arguments(sample, tensors)
            return [torch.as_tensor(x) for x in leaves(function(*args, **kwargs), (torch.Tensor, np.ndarray))]

        return results

    def refusal(self, sample: Sample, references: References) -> str | None:
        example = self.examples[sample.example]
        try:
            if sample.shape != example.sample.shape and math.prod(example.sample.shape):
                for part in self._parts_of(sample):
                    refuse_baked_sizes(part, example.sample.shape, sample.shape)
        except InvalidInputs as error:
            return str(error)
        return None if example.no_reference else super().refusal(sample, references)

    def run(self, sample: Sample, tensors: Tensors, detail: bool) -> Ran:
        device, case = self._device, self._cases[sample.example]
        conditions = replace(sample.conditions, seconds=min(device.seconds, self.seconds / 2))
        device.configure(conditions, detail)
        placed = tensors.on(self._devices(sample))
        call, results, error = self._call(sample, placed), [], None
        device.prepare(call)
        try:
            results = call.invoke() if sample.mode == "forward" else self._in_mode(sample, placed)
        except Exception as raised:
            error = raised
        ran = Ran(launches=device.take_launches())
        ran.ending = _ending(ran.launches, error, conditions.seconds == device.seconds)
        if ran.ending is None and sample.mode == "forward":
            outputs = {position: results[position] for position in case.outputs}
            found = device.explore(call, outputs, ran.launches, conditions)
            results = self._compared(sample, found.tensors or results)
            if found.from_poison and case.reference is None:
                ran.ending = Answer("wrong", "memory that nothing wrote reaches the output", is_garbage=True)
            if detail:
                self._follow(sample, call, outputs, found.from_poison, ran)
            ran.ending = _ending(ran.launches, None, True) or ran.ending
        ran.outputs = [result.detach().cpu() for result in results] if device.is_usable else []
        device.symbolize(ran.launches)
        return ran

    def _in_mode(self, sample: Sample, placed: list[torch.Tensor]) -> list[torch.Tensor]:
        def forward(*tensors: torch.Tensor) -> list[torch.Tensor]:
            args, kwargs = self._arguments(sample, tensors)
            returned = leaves(self._cases[sample.example].call.function(*args, **kwargs))
            node = returned[0].grad_fn if returned else None
            if node is None or "NotImplemented" in node.name():
                raise NotImplementedError("the operator has no gradient")
            return self._compared(sample, [*returned, *tensors])

        return self.observed(sample, forward)(*placed)

    def _follow(
        self, sample: Sample, call: SavedCall, outputs: dict[int, torch.Tensor], dirty: dict[int, np.ndarray], ran: Ran
    ) -> None:
        stores = [t.bytes * t.count for launch in ran.launches for t in launch.transfers or () if t.write]
        ran.tile = max(stores, default=0) // max((output.element_size() for output in outputs.values()), default=1)
        for position, output in outputs.items():
            elements = dirty.get(position, np.flatnonzero(~np.isfinite(as_array(output))))
            if len(elements) and not any(hazard.is_error for launch in ran.launches for hazard in launch.hazards):
                found = replace(ran, launches=[replace(launch, hazards=[]) for launch in ran.launches])
                self._device.follow(call, sample.conditions, found.launches, position, elements, are_wrong=True)
                for launch, again in zip(ran.launches, found.launches, strict=True):
                    # Whether those elements are wrong is for the reference to say.
                    launch.hazards += [replace(hazard, changed_elements=0) for hazard in again.hazards]

    def _alone(self, sample: Sample, tensors: Sequence[torch.Tensor]) -> list[torch.Tensor]:
        """The operator's own result on one core and contiguous inputs, for want of a reference."""
        self._device.configure(_ALONE)
        placed = [tensor.to(device) for tensor, device in zip(tensors, self._devices(sample), strict=True)]
        try:
            results = self._compared(sample, self._call(sample, placed).invoke())
        except Exception:
            results = []
        is_sound = not any(h for launch in self._device.take_launches() for h in launch.hazards if not h.is_race)
        return [result.cpu() for result in results if is_sound]

    def judge(self, sample: Sample, references: References, ran: Ran) -> Answer:
        case = self._cases[sample.example]
        if case.reference is None:
            alone = self._alone(sample, references.tensors)
            references = References(lambda *tensors: alone, references.tensors, [])
            if not alone:
                return Answer("invalid", "it has no result on one core to be compared with")
        has_types = case.reference is not None and not references.has_casts and not isinstance(case.actual, Recipe)
        is_retyped = [o.dtype for o in sample.operands] != [dtype_name(x) for x in self.own[sample.example]]
        expected = [part.expected.dtype for part in self._parts_of(sample) if part.expected is not None]
        keeps_type = has_types and is_retyped and sample.mode == "forward" and self._own_types(sample) == expected
        return self.judge_for(sample, references).answer(ran.outputs, keeps_type)

    def _own_types(self, sample: Sample) -> list[torch.dtype]:
        """Returns the types of the example's results that the test has expected values for."""
        self._device.configure(Conditions())
        results = self._compared(sample, self._cases[sample.example].call.invoke())
        self._device.take_launches()
        return [result.dtype for result in results[: len(self._parts_of(sample))]]

    def forward_code(self, sample: Sample, answer: Answer, folder: Path) -> CaseCode | None:
        tensors, parts = Tensors(sample, self.own[sample.example]), self._parts_of(sample)
        case = parts[min(answer.output, len(parts) - 1)]
        call = self._call(sample, tensors.on(self._devices(sample)))
        is_single = isinstance(case.reference, Recipe) or isinstance(case.actual, Recipe)
        actual = (
            case.actual if is_single and case.reference else case.outputs[answer.output * (sample.mode == "forward")]
        )
        varied = replace(case, call=call, reference=self._recipe(sample, case), actual=actual, judge=answer.tolerance)
        varied.expected = (
            varied.expected_for(call) if case.reference else self._alone(sample, tensors.plain())[answer.output]
        )

        def made(written: Written) -> tuple[list[str], list[str]]:
            return self.input_lines(sample, self._devices(sample), written), variables(sample)

        return describe(varied, self._context, InputChange(), folder, made)


def _reals(call: SavedCall) -> dict[str, float]:
    given = dict(zip(call.parameter_names, call.arguments[0], strict=False)) | call.arguments[1]
    return {name: value for name, value in given.items() if type(value) is float}


def _is_followed(parts: list[SavedCase], value: float) -> bool:
    """A recording holds numbers without their names. One stands for an argument if nothing else could have made it."""
    recipes = [part.reference for part in parts if isinstance(part.reference, Recipe)]
    if not recipes:
        return parts[0].reference is not None
    by_recipe = [[number for number in recipe.numbers if type(number) is float] for recipe in recipes]
    if [*_reals(parts[0].call).values()].count(value) > 1 or max(own.count(value) for own in by_recipe) != 1:
        return False
    return not any(may_derive_from(number, value) for own in by_recipe for number in own)


def _ending(launches: list[Launch], error: Exception | None, had_time: bool) -> Answer | None:
    hazards = [hazard for launch in launches for hazard in launch.hazards]
    is_gap = is_shortage(error) or any(marker in str(error) for marker in GAP_MARKERS)
    if is_gap or any(hazard.kind in GAPS or (hazard.kind == "endless" and not had_time) for hazard in hazards):
        return Answer("invalid", first_line(error) if error else "the emulator cannot run it, or not in time")
    for hazard in sorted((hazard for hazard in hazards if hazard.is_error), key=lambda hazard: not hazard.fatal):
        if hazard.kind.endswith(_HANGS):
            return Answer("hang", "the kernel never finishes")
        if hazard.fatal:
            return Answer("fault", hazard.facts.get("text", "the kernel stops with a fault"))
        harm = "the result depends on the schedule" if hazard.is_race else "the kernel damages memory"
        return Answer("wrong", harm, is_garbage=True)
    return error and Answer("refused", first_line(error))
