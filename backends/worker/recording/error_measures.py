"""Follows a difference between output and reference to the bound that the test holds it to.

`(out - ref).abs().max().item() < 1e-3` states a tolerance, in a form that no list of idioms covers. So each value made
from a comparison has a twin: what it would be if the output equalled the reference. A truth value that differs from
its twin is a check that the output has missed, whichever way round the test has put it.
"""

import operator
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

import torch
from torch.utils.weak import WeakIdKeyDictionary

from ..cases.tensors import leaves, map_leaves
from .account import Entry

_BOUNDS = ("lt", "le", "gt", "ge", "eq", "ne")
_ARITHMETIC = ("add", "sub", "mul", "truediv", "pow")
_NO_MEASURES = ("isnan", "isinf", "isfinite", "backward", "tolist", "numpy", "__repr__", "__format__")
_MOST_ENTRIES = 16  # that one value is put down to, such as a total over a long sweep


@dataclass(frozen=True)
class _Twin:
    ideal: Any
    entries: tuple[Entry, ...]
    measure: float = 0.0  # for a truth value, the number that was held to a bound

    def decide(self, outcome: bool, ideal: bool) -> None:
        for entry in self.entries:
            (entry.met if outcome == ideal else entry.missed).add(self.measure)


def _entries(twins: list[_Twin]) -> tuple[Entry, ...]:
    return tuple(dict.fromkeys(entry for twin in twins for entry in twin.entries))[-_MOST_ENTRIES:]


class Measures:
    def __init__(self) -> None:
        self._twins: Any = WeakIdKeyDictionary()

    def start(self, result: torch.Tensor, ideal: torch.Tensor, entry: Entry) -> None:
        self._twins[result] = _Twin(ideal, (entry,))

    def knows(self, tensor: torch.Tensor) -> bool:
        return tensor in self._twins

    def follow(self, function: Callable[..., Any], args: tuple[Any, ...], kwargs: dict[str, Any], result: Any) -> Any:
        """Returns the result that the test is to get."""
        if not self._twins or not isinstance(result, torch.Tensor | int | float):
            return result
        name = getattr(function, "__name__", "")
        twins = [self._twins[tensor] for tensor in leaves((args, kwargs)) if tensor in self._twins]
        if not twins or name in _NO_MEASURES:
            return result
        if name in ("item", "__bool__") and twins[0].ideal.numel() == 1:
            return _in_python(result, replace(twins[0], ideal=twins[0].ideal.item()))
        is_in_place = "out" in kwargs or (name.endswith("_") and not name.endswith("__")) or name.startswith("__i")
        if not isinstance(result, torch.Tensor):
            return result
        if is_in_place and name != "__invert__":
            self._twins.pop(result, None)
            return result
        ideal_args, ideal_kwargs = map_leaves((args, kwargs), torch.Tensor, self._ideal)
        try:
            ideal = function(*ideal_args, **ideal_kwargs)
        except (RuntimeError, IndexError):  # such as the maximum of the wrong elements, of which there are then none
            return result
        is_bound = name.strip("_") in _BOUNDS and args[0] in self._twins and args[0].numel() == 1
        twin = self._twins[result] = _Twin(
            ideal, _entries(twins), _key(args[0].item()) if is_bound else twins[0].measure
        )
        if result.dtype == torch.bool and result.numel() == ideal.numel() == 1:  # the test may only print it
            twin.decide(bool(result), bool(ideal))
        return result

    def _ideal(self, tensor: torch.Tensor) -> torch.Tensor:
        return self._twins[tensor].ideal if tensor in self._twins else tensor


def _key(measure: float) -> float:
    return float(measure) if measure == measure else float("inf")


def _in_python(value: Any, twin: _Twin) -> Any:
    if isinstance(value, bool):
        twin.decide(value, twin.ideal)
        return value
    if type(value) not in (int, float):
        return value
    number = _Real(value) if isinstance(value, float) else _Whole(value)
    number.twin = twin
    return number


class _Number:
    """A Python number that keeps its twin through arithmetic."""

    twin: _Twin

    def __reduce__(self) -> tuple[Any, ...]:
        return type(_plain(self)), (_plain(self),)

    def __abs__(self) -> Any:
        return _in_python(abs(_plain(self)), replace(self.twin, ideal=abs(self.twin.ideal)))


class _Real(_Number, float):
    pass


class _Whole(_Number, int):
    def __bool__(self) -> bool:
        return self != 0


def _plain(value: Any) -> Any:
    return float.__float__(value) if isinstance(value, _Real) else int(value) if isinstance(value, _Whole) else value


def _arithmetic(function: Callable[[Any, Any], Any]) -> Callable[[_Number, Any], Any]:
    def compute(self: _Number, other: Any) -> Any:
        if not isinstance(other, int | float):
            return NotImplemented
        result = function(_plain(self), _plain(other))
        twins = [side.twin for side in (self, other) if isinstance(side, _Number)]
        try:
            ideal = function(self.twin.ideal, other.twin.ideal if isinstance(other, _Number) else other)
        except ArithmeticError:
            return result
        return _in_python(result, _Twin(ideal, _entries(twins)))

    return compute


def _bound(function: Callable[[Any, Any], Any], is_order: bool) -> Callable[[_Number, Any], Any]:
    def compare(self: _Number, other: Any) -> Any:
        if not isinstance(other, int | float):
            return NotImplemented
        outcome = function(_plain(self), _plain(other))
        # `max(worst, error)` compares two errors, and at first an error with zero.
        is_ranking = isinstance(other, _Number) or (is_order and isinstance(self, _Real) and other == 0)
        if not is_ranking:
            replace(self.twin, measure=_key(_plain(self))).decide(outcome, function(self.twin.ideal, other))
        return outcome

    return compare


for _name in _ARITHMETIC:
    _function = getattr(operator, _name)
    setattr(_Number, f"__{_name}__", _arithmetic(_function))
    setattr(_Number, f"__r{_name}__", _arithmetic(lambda first, second, function=_function: function(second, first)))
for _name in _BOUNDS:
    setattr(_Number, f"__{_name}__", _bound(getattr(operator, _name), is_order=_name not in ("eq", "ne")))
_Number.__hash__ = lambda self: hash(_plain(self))  # type: ignore[method-assign]
