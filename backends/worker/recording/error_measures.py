"""Follows a difference between output and reference to the bound that the test holds it to.

`(out - ref).abs().max().item() < 1e-3` states a tolerance, in a form that no list of idioms covers. So each value made
from a comparison has a twin: what it would be if the output equalled the reference. A truth value that differs from
its twin is a check that the output has missed, whichever way round the test has put it.

The twin of a tensor is kept in a table. A Python number carries its own, as a subclass of float or int.
"""

import math
import operator
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

import torch
from torch.utils.weak import WeakIdKeyDictionary

from ..cases.op_graph import name_of
from ..cases.tensors import leaves, map_leaves
from .account import AccountEntry

_ORDERINGS = ("lt", "le", "gt", "ge")
_COMPARISONS = (*_ORDERINGS, "eq", "ne")
_ARITHMETIC = ("add", "sub", "mul", "truediv", "pow")
_NO_MEASURES = ("isnan", "isinf", "isfinite", "backward", "tolist", "numpy", "__repr__", "__format__")
# Nobody measures an error with these. A difference that goes into one, as in `(x - largest).exp()`, was no comparison.
_STEPS_OF_A_FORMULA = ("exp", "exp2", "expm1", "sigmoid", "softmax", "tanh", "erf")
_MOST_ENTRIES = 16  # that one value is put down to, such as a total over a long sweep


@dataclass(frozen=True)
class _Twin:
    """What a value would be for a right output, and the comparisons that it was made from."""

    ideal: Any
    entries: tuple[AccountEntry, ...]
    measure: float = 0.0  # for a truth value, the number that was held to a bound

    def enter_check(self, outcome: bool, ideal_outcome: bool) -> None:
        """Notes in each entry that the measure has met a bound, or missed it."""
        for entry in self.entries:
            if outcome == ideal_outcome:
                entry.met.add(self.measure)
            else:
                entry.missed.add(self.measure)


class ErrorMeasures:
    """The twins of the tensors that a test has made from its comparisons."""

    def __init__(self) -> None:
        self._twins: Any = WeakIdKeyDictionary()

    def start(self, result: torch.Tensor, ideal: torch.Tensor, entry: AccountEntry) -> None:
        """Begins to follow the result of a comparison."""
        self._twins[result] = _Twin(ideal, (entry,))

    def follows(self, tensor: torch.Tensor) -> bool:
        return bool(self._twins.data) and tensor in self._twins  # the first test is by far the quicker

    def follow(self, function: Callable[..., Any], args: tuple[Any, ...], kwargs: dict[str, Any], result: Any) -> Any:
        """Gives the result of a torch call a twin, if an argument has one. Returns what the test is to get."""
        if not self._twins or not isinstance(result, torch.Tensor | int | float):
            return result
        name = name_of(function)
        twins = [self._twins[tensor] for tensor in leaves((args, kwargs)) if tensor in self._twins]
        if not twins or name in _NO_MEASURES:
            return result
        if name in _STEPS_OF_A_FORMULA:
            for entry in _entries_of(twins):
                entry.differs &= entry.has_verdict
            return result
        if name in ("item", "__bool__") and twins[0].ideal.numel() == 1:
            return _with_twin(result, replace(twins[0], ideal=twins[0].ideal.item()))
        if not isinstance(result, torch.Tensor):
            return result
        if _is_in_place(name, kwargs):
            self._twins.pop(result, None)
            return result

        ideal_args, ideal_kwargs = map_leaves((args, kwargs), torch.Tensor, self._ideal)
        try:
            ideal = function(*ideal_args, **ideal_kwargs)
        except (RuntimeError, IndexError):  # such as the maximum of the wrong elements, of which there are then none
            return result
        is_bound = name.strip("_") in _COMPARISONS and args[0] in self._twins and args[0].numel() == 1
        measure = _as_measure(args[0].item()) if is_bound else twins[0].measure
        twin = _Twin(ideal, _entries_of(twins), measure)
        self._twins[result] = twin
        # The check counts from here on, since the test may only print the tensor.
        if result.dtype == torch.bool and result.numel() == ideal.numel() == 1:
            twin.enter_check(bool(result), bool(ideal))
        return result

    def _ideal(self, tensor: torch.Tensor) -> torch.Tensor:
        return self._twins[tensor].ideal if tensor in self._twins else tensor


def _is_in_place(name: str, kwargs: dict[str, Any]) -> bool:
    """Tells whether a torch call writes to an argument, as `abs_`, `__iadd__` and `out=` do."""
    if name == "__invert__":
        return False
    return "out" in kwargs or (name.endswith("_") and not name.endswith("__")) or name.startswith("__i")


def _entries_of(twins: list[_Twin]) -> tuple[AccountEntry, ...]:
    return tuple(dict.fromkeys(entry for twin in twins for entry in twin.entries))[-_MOST_ENTRIES:]


def _as_measure(value: float) -> float:
    """Returns a number that can be found again in a set, which NaN cannot."""
    return float(value) if value == value else math.inf


def _with_twin(value: Any, twin: _Twin) -> Any:
    """Returns a Python number that carries this twin. A truth value is a check, and comes back as it is."""
    if isinstance(value, bool):
        twin.enter_check(value, twin.ideal)
        return value
    if type(value) not in (int, float):
        return value
    number = _FollowedFloat(value) if isinstance(value, float) else _FollowedInt(value)
    number.twin = twin
    return number


class _FollowedNumber:
    """A Python number that keeps its twin through arithmetic. Its operators are added at the end of this module."""

    twin: _Twin

    def __reduce__(self) -> tuple[Any, ...]:
        return type(_plain(self)), (_plain(self),)

    def __hash__(self) -> int:
        return hash(_plain(self))

    def __abs__(self) -> Any:
        return _with_twin(abs(_plain(self)), replace(self.twin, ideal=abs(self.twin.ideal)))


class _FollowedFloat(_FollowedNumber, float):
    pass


class _FollowedInt(_FollowedNumber, int):
    def __bool__(self) -> bool:
        """Makes `if count:` a check, as `count != 0` is."""
        return self != 0


def _plain(value: Any) -> Any:
    """Returns a number without its twin."""
    if isinstance(value, _FollowedFloat):
        return float.__float__(value)
    if isinstance(value, _FollowedInt):
        return int(value)
    return value


def _arithmetic(function: Callable[[Any, Any], Any]) -> Callable[[_FollowedNumber, Any], Any]:
    """Returns an operator that does the same to the twins."""

    def compute(self: _FollowedNumber, other: Any) -> Any:
        if not isinstance(other, int | float):
            return NotImplemented
        result = function(_plain(self), _plain(other))
        twins, other_ideal = [self.twin], other
        if isinstance(other, _FollowedNumber):
            twins.append(other.twin)
            other_ideal = other.twin.ideal
        try:
            ideal = function(self.twin.ideal, other_ideal)
        except ArithmeticError:
            return result
        return _with_twin(result, _Twin(ideal, _entries_of(twins)))

    return compute


def _comparison(function: Callable[[Any, Any], Any], is_ordering: bool) -> Callable[[_FollowedNumber, Any], Any]:
    """Returns an operator that enters a comparison with a plain number as a check."""

    def compare(self: _FollowedNumber, other: Any) -> Any:
        if not isinstance(other, int | float):
            return NotImplemented
        outcome = function(_plain(self), _plain(other))
        # `max(worst, error)` compares two errors, and at first an error with zero. Neither is a bound.
        is_first_maximum = is_ordering and isinstance(self, _FollowedFloat) and _plain(other) == 0
        if not isinstance(other, _FollowedNumber) and not is_first_maximum:
            twin = replace(self.twin, measure=_as_measure(_plain(self)))
            twin.enter_check(outcome, function(self.twin.ideal, other))
        return outcome

    return compare


def _add_operators() -> None:
    for name in _ARITHMETIC:
        function = getattr(operator, name)
        setattr(_FollowedNumber, f"__{name}__", _arithmetic(function))
        setattr(_FollowedNumber, f"__r{name}__", _arithmetic(lambda a, b, function=function: function(b, a)))
    for name in _COMPARISONS:
        setattr(_FollowedNumber, f"__{name}__", _comparison(getattr(operator, name), name in _ORDERINGS))


_add_operators()
