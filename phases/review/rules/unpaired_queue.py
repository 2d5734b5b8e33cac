"""A queue that is given only one half of AllocTensor and FreeTensor, or of EnQue and DeQue.

Without the DeQue nothing waits for the data; without the FreeTensor the queue runs out of buffers. A
tensor that is allocated once and kept to the end is not flagged.
"""

from collections import defaultdict
from collections.abc import Iterator

from ....core.kinds.ordering import HANG, MISSING_SYNC, QUEUE_PROTOCOL
from ....core.messages import say
from ....core.signature import Mark
from ....instrument.cpp.flow import (
    in_loop,
    storage_of,
)
from ....instrument.cpp.syntax import Call
from ..rule import Match, Rule, RuleExample
from ..subject import ReviewSubject

_PARTNERS = {"AllocTensor": "FreeTensor", "EnQue": "DeQue", "DeQue": "EnQue"}


def _check(subject: ReviewSubject) -> Iterator[Match]:
    program = subject.program
    # The first call of each method on each queue. Members are resolved by name, so a queue goes by its name too.
    calls: dict[str, dict[str, Call]] = defaultdict(dict)
    on_unknown_queues = set()
    for call in program.kernel_calls:
        if not call.receiver or call.name not in (*_PARTNERS, "FreeTensor"):
            continue
        holders = storage_of(program, call.receiver)
        if not holders:
            on_unknown_queues.add(call.name)
        for holder in holders:
            if program.category(holder) == "queue":
                calls[holder.name].setdefault(call.name, call)
    for by_method in calls.values():
        for name, call in by_method.items():
            partner = _PARTNERS.get(name)
            if partner is None or partner in by_method or partner in on_unknown_queues:
                continue
            if call.receiver and (name != "AllocTensor" or in_loop(program, call.node)):
                message = say(
                    "`{queue}` has {call} but no {partner}.", queue=call.receiver.code, call=name, partner=partner
                )
                yield Match(call.node, message)


RULE = Rule(
    layer="api",
    item=say("AllocTensor, EnQue, DeQue and FreeTensor are paired"),
    kind=QUEUE_PROTOCOL,
    likelihood=8,
    signatures=(Mark.RUNS_DIFFER,),
    shows_as=(QUEUE_PROTOCOL, HANG, MISSING_SYNC),
    example=RuleExample(
        "handover",
        "zQueue.EnQue(z);",
        "zQueue.EnQue(z);\nauto ready = zQueue.DeQue<half>();",
    ),
    check=_check,
)
