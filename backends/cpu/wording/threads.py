"""Threads of SIMT that share an element."""

from ....core.finding import Finding
from ....core.messages import Template, say, verbatim
from .context import HazardContext

_UPDATE = Template(
    "Threads {thread} and {other_thread} both update one element of {memory} here, and an update can be lost. "
    "Make it atomic."
)
_TWO_WRITES = Template("Thread {thread} writes an element of {memory} here that thread {other_thread} also writes.")
_WRITE_AND_READ = Template(
    "Thread {thread} writes an element of {memory} here that thread {other_thread} reads at line {line:line}, and no "
    "asc_syncthreads lies between them."
)


def thread_race(context: HazardContext) -> Finding:
    """Words a race between two threads of a block. Another order of the threads has changed the output."""
    hazard, facts = context.hazard, context.hazard.facts
    line = context.place(hazard.other)
    values = {"thread": facts["thread"], "other_thread": facts["other_thread"], "memory": verbatim(facts["space"])}
    if line == context.place(hazard.site) and _is_read_too(context):
        message = _UPDATE(**values)
    elif facts["other_writes"]:
        message = _TWO_WRITES(**values)
    else:
        message = _WRITE_AND_READ(**values, line=line)
    effect = say("Another order of the threads changes {changed} output elements.", changed=hazard.changed_elements)
    return context.finding(message, effect, related=context.related(hazard.other, say("the other thread's access")))


def _is_read_too(context: HazardContext) -> bool:
    """Tells whether the hazard's line also reads an element that another thread writes there."""
    place = context.place(context.hazard.site)
    return any(
        other.kind is context.hazard.kind and not other.facts["other_writes"] and context.place(other.other) == place
        for other in context.launch.hazards
    )
