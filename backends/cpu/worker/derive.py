"""Repeats a call while the engine keeps the graph of its values, and lines that up with the reference's steps."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple, get_args

import numpy as np
import torch

from ....core.derivation import Derivation, KernelStep, ReferenceStep, Role
from ....core.trace import Launch, Site
from ....core.trial import Conditions, Derive, Schedule
from ...worker.cases.calls import SavedCall
from ...worker.cases.tensors import as_array, dtype_name
from ...worker.device import Device
from ...worker.numerics.counterparts import ReferenceValues, closeness_for
from ...worker.numerics.reference_steps import Computed, contributions, steps_of
from .follow import SLOWDOWN, Shadows, addresses_of


class _Value(NamedTuple):
    """A row of the engine's graph."""

    maker: int
    role: Role
    dtype: str
    number: float
    operands: list[int]


@dataclass
class _Graph:
    values: list[_Value]
    makers: list[tuple[int, str, int]]  # the key of a site or 0, its call, and a statement or -1
    roots: dict[int, int]  # by element

    def taken_by(self, places: list[int]) -> int:
        """Counts the values of other makers that go into these of one maker, but for those that have no operands."""
        maker, seen, waiting = self.values[places[0]].maker, set(), list(places)
        while waiting:
            new = set(self.values[waiting.pop()].operands) - seen
            seen |= new
            waiting += [place for place in new if self.values[place].maker == maker]
        others = [self.values[place] for place in seen if self.values[place].maker != maker]
        return sum(value.role == "load" or bool(value.operands) for value in others)

    def handed_on(self, root: int) -> dict[int, list[int]]:
        """Returns, by maker, its values behind the root that another maker takes. A running sum has only its last."""
        seen, waiting, handed = {root}, [root], {root}
        while waiting:
            value = self.values[waiting.pop()]
            handed.update(operand for operand in value.operands if self.values[operand].maker != value.maker)
            waiting += [operand for operand in value.operands if operand not in seen]
            seen.update(value.operands)
        by_maker = defaultdict(list)
        for place in sorted(handed):
            by_maker[self.values[place].maker].append(place)
        return by_maker


def derive(
    device: Device,
    shadows: Shadows,
    call: SavedCall,
    request: Derive,
    position: int,
    reference: Callable[[], torch.Tensor] | None,
) -> tuple[Derivation, list[Launch]]:
    """Returns how the elements of the call's tensor at `position` came about, and the launches of that run."""
    device.configure(Conditions(schedule=Schedule(), seconds=SLOWDOWN * device.seconds))
    with shadows.deriving(request.core):
        output = call.invoke()[position]
        elements = np.array(request.elements, dtype=np.int64)
        answer, _ = shadows.explain(addresses_of(output, elements), output.element_size())
    launches = device.take_launches()
    derivation = Derivation(frozenset(answer["statements"]))
    graph = _read_graph(answer["graph"], request.elements, as_array(output).ravel())
    if not graph.roots or reference is None:
        return derivation, launches
    try:
        steps = steps_of(reference, dict(zip(call.names, call.cpu_tensors(), strict=True)))
    except Exception:  # it is too long, or does not run under torch's dispatcher
        return derivation, launches
    if steps[-1].values.numel() != output.numel():
        return derivation, launches
    return _aligned(derivation, graph, steps, launches), launches


def _read_graph(answer: dict[str, Any], elements: Sequence[int], stored: np.ndarray) -> _Graph:
    """Keeps the elements whose graph ends in what was really stored. A full graph may have missed their last change."""
    values = [_Value(*row) for row in answer["values"]]
    roots = {
        element: root
        for element, root in zip(elements, answer["roots"], strict=True)
        if root >= 0 and np.isclose(values[root].number, stored[element], rtol=1e-6, atol=0, equal_nan=True)
    }
    return _Graph(values, answer["makers"], roots)


def _aligned(derivation: Derivation, graph: _Graph, steps: list[Computed], launches: list[Launch]) -> Derivation:
    by_element = [contributions(steps, element) for element in graph.roots]
    dtypes = {value.dtype for value in graph.values} | {dtype_name(step.values) for step in steps}
    reference = ReferenceValues(by_element, closeness_for(dtypes))
    slices = [graph.handed_on(root) for root in graph.roots.values()]
    stored = graph.values[next(iter(graph.roots.values()))].maker
    makers = sorted(slices[0], key=lambda maker: (maker == stored, slices[0][maker][0]))
    kernel = _kernel_steps(graph, makers, launches)
    for maker, step in zip(makers, kernel, strict=True):
        numbers = [np.array([graph.values[place].number for place in places.get(maker, ())]) for places in slices]
        step.takes = graph.taken_by(slices[0][maker])
        step.example = float(numbers[0][-1])
        step.counterpart = reference.counterpart_of(numbers, may_be_parts=step.role == "sum")
    described = [_describe(step, by_element[0].get(number)) for number, step in enumerate(steps)]
    return replace(derivation, element=next(iter(graph.roots)), kernel=kernel, reference=described)


def _kernel_steps(graph: _Graph, makers: list[int], launches: list[Launch]) -> list[KernelStep]:
    sites = {site.key: site for launch in launches for site in launch.sites}
    roles: dict[int, set[Role]] = defaultdict(set)
    takes_from: dict[int, set[int]] = defaultdict(set)
    has_data = []  # by value: whether an input went into it
    for value in graph.values:
        has_data.append(value.role == "load" or any(has_data[operand] for operand in value.operands))
        roles[value.maker].add(value.role if has_data[-1] else "constant")
        takes_from[value.maker].update(graph.values[operand].maker for operand in value.operands)
    steps = []
    for maker in makers:
        key, api, statement = graph.makers[maker]
        role: Role = min(roles[maker], key=get_args(Role).index)
        operands = [number for number, other in enumerate(makers) if other != maker and other in takes_from[maker]]
        site = sites.get(key, Site(key, ())) if key else None
        steps.append(KernelStep(site, statement if statement >= 0 else None, api, role, 0.0, operands))
    return steps


def _describe(step: Computed, values: np.ndarray | None) -> ReferenceStep:
    count, example = (0, 0.0) if values is None else (len(values), float(values[0]))
    return ReferenceStep(
        step.name, step.part_of, step.operands, count, example, step.function is None, step.is_pointwise
    )
