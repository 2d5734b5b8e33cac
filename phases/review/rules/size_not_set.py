"""GetSize is called on a GlobalTensor whose SetGlobalBuffer gives no size.

It then returns 0, whatever the tensor holds. Pass the number of elements as SetGlobalBuffer's second argument.
"""

from collections.abc import Iterator

from ....core.finding import Related
from ..rule import Example, Match, Rule
from ..subject import ReviewSubject


def _check(subject: ReviewSubject) -> Iterator[Match]:
    program = subject.program
    calls = [(call, program.resolve(call.receiver)) for call in program.kernel_calls if call.receiver]
    asked = {tensor: call for call, tensor in reversed(calls) if tensor and call.name == "GetSize"}
    for tensor, question in asked.items():
        bindings = [call for call, other in calls if other is tensor and call.name == "SetGlobalBuffer"]
        if bindings and all(len(call.arguments) == 1 for call in bindings):
            related = (Related(question.node.location, "GetSize is called here"),)
            yield Match(bindings[0].node, f"This gives {tensor.name} no size, so its GetSize returns 0.", related)


RULE = Rule(
    layer="api",
    item="GetSize is asked only of tensors that were given a size",
    kind="logic",
    likelihood=9,
    example=Example(
        "bind",
        "yGm.SetGlobalBuffer((__gm__ half*)yAddress + start);\nif (yGm.GetSize() == 0) return;",
        "yGm.SetGlobalBuffer((__gm__ half*)yAddress + start, length);\nif (yGm.GetSize() == 0) return;",
    ),
    check=_check,
)
