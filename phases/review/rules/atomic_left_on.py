"""The atomic mode is turned on and never off.

It stays on for every later store, and for the next kernel on that core. Call SetAtomicNone after the store.
"""

from collections.abc import Iterator

from ....core.kinds.ordering import ATOMIC_MODE
from ....core.messages import say
from ..rule import Match, Rule, RuleExample
from ..subject import ReviewSubject

_ON = ("SetAtomicAdd", "SetAtomicMax", "SetAtomicMin")
_OFF = ("SetAtomicNone", "DisableDmaAtomic", "set_atomic_none")


def _check(subject: ReviewSubject) -> Iterator[Match]:
    calls = subject.program.kernel_calls
    offs = [call.node for call in calls if call.name in _OFF]
    for call in (call for call in calls if call.name in _ON):
        function = subject.program.function_of(call.node)
        # One in another function may run afterwards.
        if function and all(function.node.contains(off) and off.start < call.node.start for off in offs):
            yield Match(call.node, say("Nothing turns the atomic mode off after this {call}.", call=call.name))


RULE = Rule(
    layer="api",
    item=say("The atomic mode is turned off again"),
    kind=ATOMIC_MODE,
    likelihood=6,
    shows_as=(ATOMIC_MODE,),
    example=RuleExample(
        "store",
        "SetAtomicAdd<half>();\nDataCopyPad(zGm[tile * tileLength], z, params);",
        "SetAtomicAdd<half>();\nDataCopyPad(zGm[tile * tileLength], z, params);\nSetAtomicNone();",
    ),
    check=_check,
)
