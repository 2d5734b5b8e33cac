"""Repeats a call while the engine keeps the graph of its values, and describes how some elements came about."""

from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, get_args

import numpy as np
import torch

from .....core.derivation import Derivation, KernelStep, Role
from .....core.trace import Launch, Site
from .....core.trial import Conditions, Derive, Schedule
from ....worker.cases.calls import SavedCall
from ....worker.cases.saved_case import SavedCase
from ....worker.cases.tensors import as_array
from ....worker.device import Device
from ....worker.numerics.contributions import Contributions
from ....worker.numerics.reference_steps import holders_of, steps_of
from ..follow import SLOWDOWN, Shadows, addresses_of
from .aligning import Aligner
from .graph import ARGUMENT, Graph, Slice
from .loads import Arguments, Loads, parameter_with
from .rescue import Substitution, find_rescue

# Elements count as put right if they keep no more than this share of their error.
_ERROR_LEFT = 1 / 32


@dataclass(frozen=True)
class _Run:
    """The call under the graph, with the slices of the compared elements whose values it could follow."""

    tensors: list[torch.Tensor]
    launches: list[Launch]
    answer: dict[str, Any]
    graph: Graph
    slices: dict[int, Slice]


def derive(device: Device, shadows: Shadows, case: SavedCase, request: Derive) -> tuple[Derivation, list[Launch]]:
    """Returns how the elements of what the test compares came about, and the launches of that run."""
    conditions = Conditions(schedule=Schedule(), seconds=SLOWDOWN * device.seconds)
    device.configure(conditions, trace=True)
    run = _run(device, shadows, case, request)
    arrivals = {(one.statement, one.part): one.first_value for one in run.graph.makers if one.part >= 0}
    derivation = Derivation(frozenset(run.answer["statements"]), arrivals)
    wrong = {element: run.slices[element] for element in request.elements if element in run.slices}
    if not wrong:
        return derivation, run.launches

    derivation.element, first = next(iter(wrong.items()))
    stored = run.graph.values[first.root]
    makers = sorted(first.handed_on, key=lambda maker: (maker == stored.maker, first.handed_on[maker][0]))
    derivation.kernel = _kernel_steps(list(wrong.values()), makers, run.launches)
    arguments = _arguments_of(case.call, run.tensors)
    loads = Loads(first, arguments)
    derivation.inputs, derivation.is_from_host = loads.ranges(), loads.is_from_host
    if not request.is_aligned or (reference := case.first_hand_reference) is None:
        return derivation, run.launches

    compared = as_array(case.actual_in(run.tensors)).ravel()
    try:
        steps = steps_of(reference, dict(zip(case.call.names, case.call.cpu_tensors(), strict=True)))
    except Exception:  # it is too long, or does not run under torch's dispatcher
        return derivation, run.launches
    if steps[-1].values.numel() != compared.size:
        return derivation, run.launches
    derivation.is_compared_as_stored = _is_same(stored.number, compared[derivation.element])
    aligner = Aligner(steps, wrong, makers, arguments)
    aligner.align(derivation, run.launches)
    if right := {element: run.slices[element] for element in request.right if element in run.slices}:
        aligner.contrast(derivation, right)

    device.configure(conditions)
    expected = as_array(steps[-1].values).ravel()[list(wrong)].astype(np.float64)
    errors = np.abs(compared[list(wrong)] - expected)

    def comes_out_right(substitutions: list[Substitution]) -> bool:
        with shadows.deriving(request.core, substitutions):
            again = as_array(case.actual_in(case.call.invoke())).ravel()[list(wrong)]
        device.take_launches()
        return bool(np.isfinite(errors).all() and (np.abs(again - expected) <= _ERROR_LEFT * errors).all())

    keys = [run.graph.makers[maker].key for maker in makers]
    derivation.rescue = find_rescue(derivation, keys, run.answer["work"], comes_out_right)
    return derivation, run.launches


def _run(device: Device, shadows: Shadows, case: SavedCase, request: Derive) -> _Run:
    with shadows.deriving(request.core):
        tensors = case.call.invoke()
        output = tensors[case.main_position]
        # Of too many values, the engine leaves out those of the last elements.
        elements = (*request.elements[:1], *request.right, *request.elements[1:])
        if case.position is not None or not elements:
            in_output = {element: element for element in elements}
        else:
            in_output = _in_output(lambda: case.actual_in(tensors), output, elements)
        places = np.array([*in_output.values()], dtype=np.int64)
        answer, _ = shadows.explain(addresses_of(output, places), output.element_size())
    graph, stored = Graph(answer["graph"]), as_array(output).ravel()
    # A full graph may have missed an element's last change.
    slices = {
        element: graph.slice_behind(root)
        for (element, place), root in zip(in_output.items(), answer["graph"]["roots"], strict=True)
        if root >= 0 and _is_same(graph.values[root].number, stored[place])
    }
    return _Run(tensors, device.take_launches(), answer, graph, slices)


def _in_output(compared: Callable[[], torch.Tensor], output: torch.Tensor, elements: Sequence[int]) -> dict[int, int]:
    """Returns, for each of these compared elements that is made from one element of the output, which that is."""
    try:
        steps = steps_of(compared, {})
    except Exception:
        return {}
    holders = holders_of(steps, {"output": output}).get("output", [])[:1]
    found = {element: Contributions(steps, element).indices_in(holders) for element in elements}
    return {element: int(indices[0]) for element, indices in found.items() if len(indices) == 1}


def _is_same(number: float, stored: float) -> bool:
    return bool(np.isclose(number, stored, rtol=1e-6, atol=0, equal_nan=True))


def _arguments_of(call: SavedCall, tensors: list[torch.Tensor]) -> Arguments:
    return Arguments(dict(zip(call.names, tensors[len(tensors) - len(call.names) :], strict=True)))


def _kernel_steps(slices: Sequence[Slice], makers: list[int], launches: list[Launch]) -> list[KernelStep]:
    graph, first = slices[0].graph, slices[0]
    sites: Mapping[int, Site] = {site.key: site for launch in launches for site in launch.sites}
    roles: dict[int, set[Role]] = defaultdict(set)
    takes_from: dict[int, set[int]] = defaultdict(set)
    for place in {place for behind in slices for place in behind.places}:
        value = graph.values[place]
        roles[value.maker].add(graph.role_of(place))
        takes_from[value.maker].update(graph.values[operand].maker for operand in value.operands)
    steps = []
    for number in makers:
        maker, last = graph.makers[number], graph.values[first.handed_on[number][-1]]
        step = KernelStep(
            site=sites.get(maker.site, Site(maker.site, ())) if maker.site else None,
            statement=maker.statement if maker.statement >= 0 else None,
            api=maker.api,
            role=min(roles[number], key=get_args(Role).index),
            examples=tuple(float(some[-1]) for some in (one.numbers_of(number) for one in slices) if len(some)),
            count=len(first.handed_on[number]),
            operands=[at for at, other in enumerate(makers) if other != number and other in takes_from[number]],
            is_argument=maker.part == ARGUMENT,
            arrives_as=maker.part if maker.part >= 0 else None,
            core=last.core,
            tile=last.tile,
        )
        if step.has_data:
            step.takes = first.taken_by(number)
        if step.role == "load":
            sources = [graph.values[place].source for place in first.handed_on[number]]
            step.is_in_order = sources in (sorted(sources), sorted(sources, reverse=True))
            step.parameter = parameter_with(last.source, launches)
        steps.append(step)
    return steps
