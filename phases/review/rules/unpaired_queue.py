"""A queue that is given only one half of AllocTensor and FreeTensor, or of EnQue and DeQue.

Without the DeQue nothing waits for the data; without the FreeTensor the queue runs out of buffers.
"""

from collections import defaultdict
from collections.abc import Iterator

from ....instrument.flow import storage_of
from ....instrument.program import Program
from ....instrument.syntax import Node
from ..rule import Rule

_PARTNERS = {"AllocTensor": "FreeTensor", "EnQue": "DeQue", "DeQue": "EnQue"}


def _check(program: Program) -> Iterator[tuple[Node, str]]:
    calls = defaultdict(dict)
    for call in program.kernel_calls:
        if call.receiver and call.name in (*_PARTNERS, "FreeTensor"):
            for queue in storage_of(program, call.receiver):
                calls[queue].setdefault(call.name, call)
    for queue, made in calls.items():
        for name, call in made.items():
            if _PARTNERS.get(name, name) not in made:
                yield call.node, f"`{queue.name}` has {name} but no {_PARTNERS[name]}."


RULE = Rule("queue-protocol", 7, frozenset({"runs-differ"}), _check)
