"""Gives each step of a kernel its counterpart among the reference's steps."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np

from .....core.derivation import Contrast, Counterpart, Derivation, KernelStep, ProductMistake, ReferenceStep
from .....core.trace import Launch
from ....worker.cases.tensors import dtype_name
from ....worker.numerics.contributions import Contributions
from ....worker.numerics.counterparts import ReferenceValues, closeness_for
from ....worker.numerics.reference_steps import Computed, holders_of, is_anywhere
from .graph import Slice
from .loads import Arguments, Loads, Reading, misreading_of, parameter_with
from .products import Factor, mistake_in

# A kernel's own exp or tanh may be this far off, if its output is so much further off that this is not why.
_APPROXIMATION, _OUTWEIGHED = 2.0**-7, 20
_MANY = 16  # values of a step of the reference, among which one of the kernel's may be found by chance


class Aligner:
    """Lines the slices of some wrong elements up with a reference. `makers` are those of the derivation's steps."""

    def __init__(
        self, steps: list[Computed], slices: Mapping[int, Slice], makers: list[int], arguments: Arguments
    ) -> None:
        self._steps, self._slices, self._makers, self._arguments = steps, slices, makers, arguments
        self._graph = next(iter(slices.values())).graph
        self._used = {element: Contributions(steps, element) for element in slices}
        self._loads = {element: Loads(behind, arguments) for element, behind in slices.items()}
        contiguous = {name: tensor for name, tensor in arguments.tensors.items() if tensor.is_contiguous()}
        self._holders = holders_of(steps, contiguous)
        dtypes = {value.dtype for value in self._graph.values} | {dtype_name(step.values) for step in steps}
        self._closeness = closeness_for(dtypes)
        self._reference = ReferenceValues([used.values for used in self._used.values()], self._closeness)

    def align(self, derivation: Derivation, launches: Sequence[Launch]) -> None:
        """Enters the reference's steps, and what each of the kernel's has to do with them."""
        derivation.reference = [self._describe(number, step) for number, step in enumerate(self._steps)]
        numbers = {maker: number for number, maker in enumerate(self._makers)}
        slack = min(self._error_of_output() / _OUTWEIGHED, _APPROXIMATION) if derivation.is_compared_as_stored else 0
        for maker, step in zip(self._makers, derivation.kernel, strict=True):
            if step.role == "load" and (readings := self._readings(maker)):
                step.misreading = misreading_of(readings, self._arguments, launches, numbers)
                if step.misreading is None:
                    step.counterpart = Counterpart(self._holders[readings[0].name][0])
            elif step.has_data:
                step.counterpart = self._counterpart_of(maker, step, derivation, slack)
                if step.role == "load" and step.counterpart is None:
                    step.is_unknown = not is_anywhere(self._steps, np.concatenate(self._numbers_of(maker)))
        for step in derivation.kernel:
            if _picks_another(step, derivation):
                step.counterpart = None
        loads, used = self._loads[derivation.element], self._used[derivation.element]
        if any(launch.cubes for launch in launches):
            derivation.product_mistake = self._product_mistake(loads, used, launches)
        if not loads.is_from_host:
            read = {number for name in loads.by_argument for number in self._holders.get(name, ())}
            unread = (name for name, holders in self._holders.items() if read.isdisjoint(holders))
            real = (name for name in unread if self._arguments.tensors[name].is_floating_point())
            derivation.unread = [name for name in real if len(used.indices_in(self._holders[name]))]

    def contrast(self, derivation: Derivation, right: Mapping[int, Slice]) -> None:
        """Enters what the same steps do for these right elements."""
        reference = ReferenceValues([Contributions(self._steps, one).values for one in right], self._closeness)
        derivation.right_element, first = next(iter(right.items()))
        for maker, step in zip(self._makers, derivation.kernel, strict=True):
            values = [behind.numbers_of(maker) for behind in right.values()]
            if not len(values[0]):
                continue
            if not step.has_data:
                step.contrast = Contrast(float(values[0][-1]))
                continue
            counterpart = reference.counterpart_of(values, step.role == "sum")
            uses, right_uses = self._slices[derivation.element].uses_by(maker), first.uses_by(maker)
            surplus = uses - right_uses if right_uses - uses else {}
            step.contrast = Contrast(
                example=float(values[0][-1]),
                takes=first.taken_by(maker),
                has_counterpart=counterpart is not None and counterpart.is_certain,
                intruders=tuple(number for number in step.operands if self._makers[number] in surplus),
            )

    def _product_mistake(self, loads: Loads, used: Contributions, launches: Sequence[Launch]) -> ProductMistake | None:
        factors = {}
        for name in loads.by_argument:
            tensor, wanted = self._arguments.tensors[name], used.indices_in(self._holders.get(name, ()))
            read = np.array([index for own, index in loads.elements.values() if own == name])
            factors[name] = Factor(name, tuple(tensor.shape), tensor.element_size(), read, wanted)
        if (mistake := mistake_in(factors)) is None:
            return None
        load = next(self._graph.values[place] for place, (name, _) in loads.elements.items() if name == mistake.tensor)
        if load.maker not in self._makers:
            return None
        return replace(mistake, load=self._makers.index(load.maker), parameter=parameter_with(load.source, launches))

    def _numbers_of(self, maker: int) -> list[np.ndarray]:
        return [behind.numbers_of(maker) for behind in self._slices.values()]

    def _counterpart_of(self, maker: int, step: KernelStep, derivation: Derivation, slack: float) -> Counterpart | None:
        values = self._numbers_of(maker)
        if found := self._reference.counterpart_of(values, may_be_parts=step.role == "sum"):
            # A scalar that a whole row shares, such as its mean, is none of the row's elements.
            is_of_a_row = step.is_common_scalar and step.role in ("step", "sum") and len(step.examples) > 1
            if found.is_certain or not (is_of_a_row and _is_one_of_many(step, found, derivation)):
                return found
        if step.role == "load":
            return None
        # A running value that goes through several statements hands on every stage, and only the last need match.
        if _feeds_itself(step, derivation.kernel):
            values = [some[-1:] for some in values]
        allowed = slack if _is_only_outlet(step, derivation.kernel) else 0
        found = self._reference.counterpart_of(values, may_be_parts=False, slack=allowed)
        if found is None or not found.is_certain or (allowed and _is_one_of_many(step, found, derivation)):
            return None
        return found

    def _readings(self, maker: int) -> list[Reading]:
        """Returns nothing unless the maker loads from one argument, in its own type, that the reference has too."""
        readings = []
        for element, loads in self._loads.items():
            read = loads.of(maker)
            names = {name for name, _ in read.values()}
            if len(names) != 1:
                continue
            (name,) = names
            wanted = self._used[element].indices_in(self._holders.get(name, ()))
            dtype = self._graph.values[next(iter(read))].dtype
            if not len(wanted) or dtype != dtype_name(self._arguments.tensors[name]):
                return []
            readings.append(Reading(element, loads, name, {place: at for place, (_, at) in read.items()}, wanted))
        return readings if len({reading.name for reading in readings}) == 1 else []

    def _error_of_output(self) -> float:
        """Returns the least relative error among the wrong elements."""
        stored = np.array([self._graph.values[behind.root].number for behind in self._slices.values()])
        expected = self._steps[-1].values.reshape(-1)[list(self._slices)].double().numpy()
        with np.errstate(all="ignore"):
            return float(np.nan_to_num(np.abs(stored / expected - 1), nan=0).min())

    def _describe(self, number: int, step: Computed) -> ReferenceStep:
        values = [used.values.get(number, np.empty(0)) for used in self._used.values()]
        examples = tuple(float(some[0]) for some in values if len(some)) if len(values[0]) else ()
        is_input = step.function is None
        return ReferenceStep(
            step.name, step.part_of, step.operands, len(values[0]), examples, is_input, step.is_pointwise
        )


def _is_one_of_many(step: KernelStep, counterpart: Counterpart, derivation: Derivation) -> bool:
    return step.count == 1 and derivation.reference[counterpart.step].count > _MANY


def _feeds_itself(step: KernelStep, steps: Sequence[KernelStep]) -> bool:
    found = list(step.operands)
    for number in found:  # which grows meanwhile
        found += [operand for operand in steps[number].operands if operand not in found]
    return any(steps[number] is step for number in found)


def _is_only_outlet(step: KernelStep, steps: Sequence[KernelStep]) -> bool:
    """Tells whether the unmatched steps behind this one reach the output through it alone.

    A large error in them may show here as a small one, and do its harm by another way.
    """
    behind = [next(number for number, other in enumerate(steps) if other is step)]
    for number in behind:  # which grows meanwhile
        unmatched = (one for one in steps[number].operands if steps[one].has_data and not steps[one].counterpart)
        behind += [one for one in unmatched if one not in behind]
    others = (other for number, other in enumerate(steps) if number not in behind)
    return all(set(other.operands).isdisjoint(behind[1:]) for other in others)


def _picks_another(step: KernelStep, derivation: Derivation) -> bool:
    """Tells whether an extreme is merely one of its candidates, and not the one that the reference picks."""
    if step.role != "extreme" or step.counterpart is None:
        return False
    candidates = derivation.reference[step.counterpart.step]
    operands = (derivation.kernel[number].counterpart for number in step.operands)
    taken = (derivation.reference[one.step] for one in operands if one)
    is_among_them = any((one.count, one.examples) == (candidates.count, candidates.examples) for one in taken)
    return is_among_them and candidates.count > step.count
