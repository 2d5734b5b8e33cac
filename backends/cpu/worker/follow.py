"""Repeats a call with the engine's shadows on, and asks them about chosen elements of an output."""

import math
from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass, replace
from typing import Any, Protocol

import numpy as np
import torch

from ....core.kinds.arithmetic import NON_FINITE_RESULT
from ....core.kinds.cube import MISLAID_MATRIX, MISREAD_MATRIX, WRONG_START
from ....core.kinds.kind import HazardKind
from ....core.kinds.memory import POISON_IN_OUTPUT, UB_OVERRUN, UNWRITTEN_OUTPUT
from ....core.lineage import InputRange, Lineage, Provenance, RoundingShare, Step
from ....core.trace import Hazard, Launch, Site, Writes
from ....core.trial import Conditions, Schedule
from ...worker.cases.calls import SavedCall
from ...worker.cases.tensors import as_array, placement_of
from ...worker.device import Device
from .poison import POISON_BYTES

# A core gets this many times its usual limit, since the shadows follow every element.
SLOWDOWN = 25
# A misread matrix is a cause only if what it reaches is wrong. A few such elements are within the tolerance by chance.
_MOST_RIGHT_AMONG_REACHED = 0.25


class Shadows(Protocol):
    """The engine's shadow memories, as the stand-in for torch_npu offers them."""

    def tracking(self) -> AbstractContextManager[None]:
        """Has the engine follow every element for as long as the block runs."""
        ...

    def deriving(
        self, core: int | None, substitutions: Sequence[tuple[int, float, float]] = ()
    ) -> AbstractContextManager[None]:
        """Has the engine keep the graph of one core's values, or of all cores', for as long as the block runs."""
        ...

    def explain(self, addresses: np.ndarray, size: int) -> tuple[dict[str, Any], np.ndarray]:
        """Returns what each shadow knows of the elements at these addresses, and the rounding error of each."""
        ...


@dataclass
class _Sites:
    """The repeated call's sites by their keys, as the first call's own objects wherever it had them."""

    launches: list[Launch]
    repeated: list[Launch]

    def launch_of(self, key: int) -> Launch:
        """Returns the last launch of the first call that reached the site, or its last launch if none did."""
        for launch in reversed(self.launches):
            if _find_site([launch], key):
                return launch
        return self.launches[-1]

    def __getitem__(self, key: int) -> Site:
        launch = self.launch_of(key)
        site = _find_site([launch], key)
        if site is None:
            # It joins the first call's sites, so that it gets its source lines with them.
            site = _find_site(self.repeated, key) or Site(key, ())
            launch.sites.append(site)
        return site


def _find_site(launches: list[Launch], key: int) -> Site | None:
    return next((site for launch in launches for site in launch.sites if site.key == key), None)


def follow(
    device: Device,
    shadows: Shadows,
    call: SavedCall,
    conditions: Conditions,
    launches: list[Launch],
    *,
    position: int,
    elements: np.ndarray,
    are_wrong: bool,
) -> Lineage | None:
    """Traces elements of the call's tensor at `position` back. The provenance is that of the first of them.

    The origins of poison, of NaN and of misread matrices are added to `launches` as hazards, which are errors if
    the elements `are_wrong`.
    """
    seconds = SLOWDOWN * (conditions.seconds or device.seconds)
    device.configure(replace(conditions, schedule=Schedule(), seconds=seconds), trace=True)
    with shadows.tracking():
        tensors = call.invoke()
        repeated, output = device.take_launches(), tensors[position]
        if not launches or any(hazard.fatal for launch in repeated for hazard in launch.hazards):
            return None
        answer, errors = shadows.explain(addresses_of(output, elements), output.element_size())
        misreadings = _harmful(answer["misread_matrices"], shadows, output, elements)

    sites = _Sites(launches, repeated)
    hazards = list(_origins(answer, sites, are_wrong))
    if unwritten := _unwritten(output, elements, sites):
        hazards.append(unwritten)
    for hazard in hazards:
        if are_wrong:
            hazard.changed_elements = hazard.facts["elements"]
        sites.launch_of(hazard.site.key).hazards.append(hazard)
    for origin in misreadings:
        found = _misreading_hazards(origin, sites, are_wrong)
        sites.launch_of(origin["site"]).hazards += found
    if are_wrong:
        _blame_overruns(answer["overrun"], launches)

    shares = [RoundingShare(**share | {"site": sites[share["site"]]}) for share in answer["rounding"]]
    shares.sort(key=lambda share: -share.share)
    provenance = None
    if found := answer.get("provenance"):
        arguments = dict(zip(call.names, tensors[len(tensors) - len(call.names) :], strict=True))
        provenance = _provenance(found, int(elements[0]), arguments, sites)
    return Lineage(elements, errors, shares, provenance)


def addresses_of(output: torch.Tensor, elements: np.ndarray) -> np.ndarray:
    """Returns where the elements at these flat indices lie in the host's memory."""
    coordinates = np.unravel_index(elements, tuple(output.shape) or (1,))
    offsets = sum(along * stride for along, stride in zip(coordinates, output.stride() or (1,), strict=True))
    return (output.data_ptr() + np.asarray(offsets) * output.element_size()).astype(np.uint64)


def _origins(answer: dict[str, Any], sites: _Sites, are_wrong: bool) -> Iterator[Hazard]:
    """Yields where the elements' poison and non-finite values began. The origin that reaches most comes first."""

    def by_reach(origins: list[dict[str, Any]]) -> list[dict[str, Any]]:
        return sorted(origins, key=lambda origin: -origin["elements"])

    for origin in by_reach(answer["uninitialised"]):
        yield _origin_hazard(POISON_IN_OUTPUT, origin, sites)
    if not are_wrong:
        return
    for origin in by_reach(answer["non_finite"]):
        # Poison reads as NaN, and passes through the scalar unit unseen.
        facts = origin["facts"]
        came_as_nan = facts["api"] == "SetValue" or any(map(math.isnan, facts.get("operands", ())))
        if not (came_as_nan and answer["uninitialised"]):
            yield _origin_hazard(NON_FINITE_RESULT, origin, sites)


def _origin_hazard(kind: HazardKind, origin: dict[str, Any], sites: _Sites) -> Hazard:
    facts = origin["facts"] | {"elements": origin["elements"]}
    if "buffer" in facts:
        facts["buffer"] = sites[facts["buffer"]]
    site = sites[origin["site"]]
    return Hazard(kind, site, other=None, core=origin["core"], tile=origin["tile"], occurrences=1, facts=facts)


def _harmful(
    origins: list[dict[str, Any]], shadows: Shadows, output: torch.Tensor, wrong: np.ndarray
) -> list[dict[str, Any]]:
    """Leaves out the origins that also reach many right elements, and puts first the one that reaches most."""
    right = np.setdiff1d(np.arange(output.numel()), wrong) if origins else ()
    spared = {}
    if len(right):
        answer, _ = shadows.explain(addresses_of(output, np.asarray(right)), output.element_size())
        spared = {origin["site"]: origin["elements"] for origin in answer["misread_matrices"]}
    harmful = (one for one in origins if spared.get(one["site"], 0) <= _MOST_RIGHT_AMONG_REACHED * one["elements"])
    return sorted(harmful, key=lambda origin: -origin["elements"])


def _misreading_hazards(origin: dict[str, Any], sites: _Sites, are_wrong: bool) -> list[Hazard]:
    """Returns the hazard and, for a matrix, a warning for the instruction that laid it out."""
    is_of_start = "space" not in origin["facts"]
    hazard = _origin_hazard(WRONG_START if is_of_start else MISREAD_MATRIX, origin, sites)
    hazard.changed_elements = origin["elements"] if are_wrong else 0
    written_by, loaded_by = hazard.facts.pop("written_by"), hazard.facts.pop("loaded_by", 0)
    hazard.other = sites[written_by] if written_by else None
    hazard.facts["load"] = sites[loaded_by] if loaded_by else None
    return [hazard] if is_of_start else [hazard, replace(hazard, kind=MISLAID_MATRIX, changed_elements=0)]


def _unwritten(output: torch.Tensor, elements: np.ndarray, sites: _Sites) -> Hazard | None:
    """Returns a hazard, at the nearest store, if nothing wrote some of the elements."""
    writes = Writes.of(sites.repeated, placement_of(output))
    if writes is None:
        return None
    # A store through a hidden raw pointer leaves no trace, but it does leave a value.
    raw = output.detach().cpu().reshape(-1).view(torch.uint8).numpy().reshape(output.numel(), -1)[elements]
    untouched = np.isin(raw, POISON_BYTES).all(axis=1) | (as_array(output).ravel()[elements] == 0)
    missed = elements[(writes.writer[elements] < 0) & untouched]
    if not len(missed):
        return None
    store = writes.store_before(missed[0]) or next(iter(writes.transfers), None)
    facts = {"elements": len(missed), "first": int(missed[0]), "has_store": store is not None}
    if store is None:
        return Hazard(UNWRITTEN_OUTPUT, Site(0, ()), other=None, core=0, tile=-1, occurrences=1, facts=facts)
    site = sites[store.site.key]
    return Hazard(UNWRITTEN_OUTPUT, site, other=None, core=store.core, tile=store.tile, occurrences=1, facts=facts)


def _blame_overruns(origins: list[dict[str, Any]], launches: list[Launch]) -> None:
    """Tells each overrun how many of the wrong elements it reaches.

    Bytes that stray into UB that nobody owns come back unharmed, so only a neighbour makes an overrun a cause.
    """
    reached = {origin["site"]: origin["elements"] for origin in origins}
    for launch in launches:
        for hazard in launch.hazards:
            if hazard.kind is UB_OVERRUN and hazard.facts["neighbour"]:
                hazard.changed_elements = reached.get(hazard.site.key, 0)


def _provenance(found: dict[str, Any], element: int, arguments: dict[str, torch.Tensor], sites: _Sites) -> Provenance:
    steps = [Step(**step | {"site": sites[step["site"]]}) for step in reversed(found["steps"])]
    ranges = [_input_range(arguments, *entry) for entry in found["inputs"]]
    return Provenance(
        element,
        steps,
        inputs=[entry for entry in ranges if entry is not None],
        from_host=bool(steps) and None in ranges,
        complete=found["complete"],
    )


def _input_range(arguments: dict[str, torch.Tensor], allocation: int, begin: int, size: int) -> InputRange | None:
    """Returns the elements of an argument that these bytes of GM hold.

    It returns None for memory that the host code made, such as tiling data or a contiguous copy. Of several views of
    one allocation, it takes the last that starts at or before the bytes.
    """
    offsets = {
        name: allocation + begin - tensor.data_ptr()
        for name, tensor in arguments.items()
        if tensor.untyped_storage().data_ptr() == allocation
    }
    if not offsets:
        return None
    name = min(offsets, key=lambda name: (offsets[name] < 0, abs(offsets[name])))
    element_bytes = arguments[name].element_size()
    return InputRange(name, first=offsets[name] // element_bytes, count=math.ceil(size / element_bytes))
