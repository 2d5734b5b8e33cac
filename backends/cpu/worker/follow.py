"""Repeats a call with the engine's shadows on, and asks them about chosen elements of an output."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any

import numpy as np
import torch

from ....core.lineage import InputRange, Lineage, Provenance, RoundingShare, Step
from ....core.trace import Hazard, Launch, Site, Writes
from ....core.trial import Conditions, Schedule
from ...worker.cases.calls import SavedCall
from ...worker.cases.tensors import as_array, placement_of

if TYPE_CHECKING:
    from .device import CpuDevice

_SLOWDOWN = 25


@dataclass
class _Sites:
    """The repeated call's sites, as the first call's own objects wherever it had them."""

    launches: list[Launch]
    repeated: list[Launch]

    def launch_of(self, key: int) -> Launch:
        return next((x for x in reversed(self.launches) if any(s.key == key for s in x.sites)), self.launches[-1])

    def __getitem__(self, key: int) -> Site:
        sites = self.launch_of(key).sites
        if not any(site.key == key for site in sites):
            sites.append(next((s for x in self.repeated for s in x.sites if s.key == key), Site(key, ())))
        return next(site for site in sites if site.key == key)


def follow(
    device: "CpuDevice",
    call: SavedCall,
    conditions: Conditions,
    launches: list[Launch],
    position: int,
    elements: np.ndarray,
    are_wrong: bool,
) -> Lineage | None:
    """Adds the origins of garbage and NaN to `launches` as hazards, which are errors if the elements `are_wrong`.

    Provenance is for the first of the elements.
    """
    seconds = _SLOWDOWN * (conditions.seconds or device.seconds)
    device.configure(replace(conditions, schedule=Schedule(), seconds=seconds), trace=True)
    with device.emulator.tracking():
        tensors = call.invoke()
        repeated, output = device.take_launches(), tensors[position]
        if not launches or any(hazard.fatal for launch in repeated for hazard in launch.hazards):
            return None
        answer, errors = device.emulator.explain(_addresses(output, elements), output.element_size())

    sites = _Sites(launches, repeated)
    for hazard in (*_origins(answer, sites, are_wrong), *_never_written(output, elements, sites)):
        hazard.changed_elements = hazard.facts["elements"] * are_wrong
        sites.launch_of(hazard.site.key).hazards.append(hazard)
    if are_wrong:
        _blame_overruns(answer["overrun"], launches)
    shares = [RoundingShare(**share | {"site": sites[share["site"]]}) for share in answer["rounding"]]
    provenance = None
    if found := answer.get("provenance"):
        steps = [Step(**step | {"site": sites[step["site"]]}) for step in reversed(found["steps"])]
        arguments = dict(zip(call.names, tensors[len(tensors) - len(call.names) :], strict=True))
        ranges = [_input_range(arguments, *entry) for entry in found["inputs"]]
        inputs, from_host = [entry for entry in ranges if entry], bool(steps) and None in ranges
        provenance = Provenance(int(elements[0]), steps, inputs, from_host, found["complete"])
    return Lineage(elements, errors, sorted(shares, key=lambda share: -share.share), provenance)


def _addresses(output: torch.Tensor, elements: np.ndarray) -> np.ndarray:
    coordinates = np.unravel_index(elements, tuple(output.shape) or (1,))
    offsets = sum(along * stride for along, stride in zip(coordinates, output.stride() or (1,), strict=True))
    return (output.data_ptr() + np.asarray(offsets) * output.element_size()).astype(np.uint64)


def _origins(answer: dict[str, Any], sites: _Sites, are_wrong: bool) -> Iterator[Hazard]:
    for kind, key in (("uninitialised", "uninitialised"), *[("non-finite", "non_finite")] * are_wrong):
        for origin in sorted(answer[key], key=lambda origin: -origin["elements"]):
            facts = origin["facts"] | {"elements": origin["elements"]}
            # Garbage reads as NaN, and passes through the scalar unit unseen.
            came_as_nan = facts["api"] == "SetValue" or np.isnan(facts.get("operands", [])).any()
            if kind == "non-finite" and came_as_nan and answer["uninitialised"]:
                continue
            if "buffer" in facts:
                facts["buffer"] = sites[facts["buffer"]]
            yield Hazard(kind, sites[origin["site"]], None, origin["core"], origin["tile"], 1, facts)


def _never_written(output: torch.Tensor, elements: np.ndarray, sites: _Sites) -> Iterator[Hazard]:
    writes = Writes.of(sites.repeated, placement_of(output))
    if writes is None:
        return
    # A store through a hidden raw pointer leaves no trace, but it does leave a value.
    raw = output.detach().cpu().reshape(-1).view(torch.uint8).numpy().reshape(output.numel(), -1)[elements]
    untouched = np.isin(raw, (0x7F, 0xD7)).all(axis=1) | (as_array(output).ravel()[elements] == 0)
    missed = elements[(writes.writer[elements] < 0) & untouched]
    if len(missed):
        store = writes.store_before(missed[0]) or next(iter(writes.transfers), None)
        site = sites[store.site.key] if store else Site(0, ())
        facts = {"elements": len(missed), "first": int(missed[0]), "has_store": store is not None}
        yield Hazard("never-written", site, None, store.core if store else 0, store.tile if store else -1, 1, facts)


def _blame_overruns(origins: list[dict[str, Any]], launches: list[Launch]) -> None:
    """Bytes that stray into UB that nobody owns come back unharmed, so only a neighbour makes it a cause."""
    reached = {origin["site"]: origin["elements"] for origin in origins}
    for hazard in (hazard for launch in launches for hazard in launch.hazards):
        if hazard.kind == "ub-overrun" and hazard.facts["neighbour"]:
            hazard.changed_elements = reached.get(hazard.site.key, 0)


def _input_range(arguments: dict[str, torch.Tensor], allocation: int, begin: int, size: int) -> InputRange | None:
    """None for memory that the host code made, such as tiling data or a contiguous copy."""
    holders = [(name, t) for name, t in arguments.items() if t.untyped_storage().data_ptr() == allocation]
    starts = [(allocation + begin - tensor.data_ptr(), name, tensor) for name, tensor in holders]
    if not starts:
        return None
    offset, name, tensor = min(starts, key=lambda start: (start[0] < 0, abs(start[0])))
    return InputRange(name, offset // tensor.element_size(), -(-size // tensor.element_size()))
