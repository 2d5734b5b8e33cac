"""A queue that is given only one half of AllocTensor and FreeTensor, or of EnQue and DeQue.

Without the DeQue nothing waits for the data; without the FreeTensor the queue runs out of buffers. A
tensor that is allocated once and kept to the end is not flagged.
"""

from collections import defaultdict
from collections.abc import Iterator

from ....instrument.cpp.flow import in_loop, storage_of
from ....instrument.cpp.program import Variable
from ....instrument.cpp.syntax import Call
from ..rule import Example, Match, Rule
from ..subject import ReviewSubject

_PARTNERS = {"AllocTensor": "FreeTensor", "EnQue": "DeQue", "DeQue": "EnQue"}


def _check(subject: ReviewSubject) -> Iterator[Match]:
    program = subject.program
    calls: dict[str, dict[str, Call]] = defaultdict(dict)
    unknown = set()
    for call in program.kernel_calls:
        if call.receiver and call.name in (*_PARTNERS, "FreeTensor"):
            queues = storage_of(program, call.receiver)
            unknown |= set() if queues else {call.name}
            for queue in (queue for queue in queues if program.category(queue) == "queue"):
                calls[_identity(queue)].setdefault(call.name, call)
    for made in calls.values():
        for name, call in made.items():
            partner = _PARTNERS.get(name, name)
            if (
                partner not in made
                and partner not in unknown
                and call.receiver
                and (name != "AllocTensor" or in_loop(program, call.node))
            ):
                yield Match(call.node, f"`{call.receiver.code}` has {name} but no {partner}.")


def _identity(queue: Variable) -> str:
    """Members are resolved by name, so two classes' queues of one name cannot be told apart."""
    return queue.name


RULE = Rule(
    layer="api",
    item="AllocTensor, EnQue, DeQue and FreeTensor are paired",
    kind="queue-protocol",
    likelihood=8,
    signatures=("runs-differ",),
    shows_as=("queue-protocol", "hang", "missing-sync"),
    example=Example(
        "handover",
        "zQueue.EnQue(z);",
        "zQueue.EnQue(z);\nauto ready = zQueue.DeQue<half>();",
    ),
    check=_check,
)
