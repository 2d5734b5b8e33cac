"""Decorators that repeat a test method for several types and formats."""

import itertools
from collections.abc import Callable
from inspect import getfullargspec
from typing import Any


def _marking(attribute: str) -> Callable[..., Callable[[Any], Any]]:
    def with_values(*values: Any) -> Callable[[Any], Any]:
        def mark(test: Any) -> Any:
            setattr(test, attribute, values)
            return test

        return mark

    return with_values


Dtypes, Formats = _marking("dtypes"), _marking("formats")


def _with_arguments(test: Callable[..., Any], arguments: dict[str, Any]) -> Callable[[Any], Any]:
    return lambda self: test(self, **arguments)


def instantiate_tests(cls: type) -> type:
    """Replaces each marked method with one for each choice. A value goes to the parameter that is named after it."""
    for name, test in list(vars(cls).items()):
        marks = {word: getattr(test, f"{word}s") for word in ("dtype", "format") if hasattr(test, f"{word}s")}
        if not marks:
            continue
        parameters = getfullargspec(test).args
        for values in itertools.product(*marks.values()):
            chosen = {"device": "npu"} if "device" in parameters else {}
            for word, value in zip(marks, values, strict=True):
                chosen |= {parameter: value for parameter in parameters if word in parameter}
            suffixes = (str(value).removeprefix("torch.") for value in values)
            setattr(cls, "_".join([name, *suffixes]), _with_arguments(test, chosen))
        delattr(cls, name)
    return cls
