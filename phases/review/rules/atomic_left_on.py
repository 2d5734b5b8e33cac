"""The atomic mode is turned on and never off.

It stays on for every later store, and for the next kernel on that core. Call SetAtomicNone after the store.
"""

from collections.abc import Iterator

from ..rule import Example, Match, Rule
from ..subject import ReviewSubject

_ON = ("SetAtomicAdd", "SetAtomicMax", "SetAtomicMin")


def _check(subject: ReviewSubject) -> Iterator[Match]:
    calls = subject.program.kernel_calls
    offs = [call.node for call in calls if call.name in ("SetAtomicNone", "DisableDmaAtomic", "set_atomic_none")]
    for call in (call for call in calls if call.name in _ON):
        function = subject.program.function_of(call.node)
        # One in another function may run afterwards.
        if function and all(function.node.contains(off) and off.start < call.node.start for off in offs):
            yield Match(call.node, f"Nothing turns the atomic mode off after this {call.name}.")


RULE = Rule(
    layer="api",
    item="The atomic mode is turned off again",
    kind="atomic-mode",
    likelihood=6,
    shows_as=("atomic-mode",),
    example=Example(
        "store",
        "SetAtomicAdd<half>();\nDataCopyPad(zGm[tile * tileLength], z, params);",
        "SetAtomicAdd<half>();\nDataCopyPad(zGm[tile * tileLength], z, params);\nSetAtomicNone();",
    ),
    check=_check,
)
