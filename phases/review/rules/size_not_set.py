"""GetSize is called on a GlobalTensor whose SetGlobalBuffer gives no size.

It then returns 0, whatever the tensor holds. Pass the number of elements as SetGlobalBuffer's second argument.
"""

from collections.abc import Iterator

from ....core.finding import Related
from ....core.kinds.arithmetic import LOGIC
from ....core.messages import say
from ..rule import Match, Rule, RuleExample
from ..subject import ReviewSubject


def _check(subject: ReviewSubject) -> Iterator[Match]:
    program = subject.program
    calls = [(call, program.resolve(call.receiver)) for call in program.kernel_calls if call.receiver]
    asked = {tensor: call for call, tensor in reversed(calls) if tensor and call.name == "GetSize"}
    for tensor, question in asked.items():
        bindings = [call for call, other in calls if other is tensor and call.name == "SetGlobalBuffer"]
        if bindings and all(len(call.arguments) == 1 for call in bindings):
            related = (Related(question.node.location, say("GetSize is called here")),)
            message = say("This gives {tensor} no size, so its GetSize returns 0.", tensor=tensor.name)
            yield Match(bindings[0].node, message, related)


RULE = Rule(
    layer="api",
    item=say("GetSize is asked only of tensors that were given a size"),
    kind=LOGIC,
    likelihood=9,
    example=RuleExample(
        "bind",
        "yGm.SetGlobalBuffer((__gm__ half*)yAddress + start);\nif (yGm.GetSize() == 0) return;",
        "yGm.SetGlobalBuffer((__gm__ half*)yAddress + start, length);\nif (yGm.GetSize() == 0) return;",
    ),
    check=_check,
)
