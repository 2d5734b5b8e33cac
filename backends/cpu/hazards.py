"""Puts the engine's hazards into words, with the user's names for lines and buffers."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

from ...core.finding import Finding, Location, Related
from ...core.trace import Hazard, Launch, Site
from ...instrument import api
from ...instrument.flow import definitions
from ...instrument.program import Program

# Hazards whose wording needs only their facts: the finding's kind, and its message.
_PLAIN = {
    "crash": ("crash", "The kernel crashed here ({signal}). Check the raw pointers and indices on this line."),
    "division-by-zero": ("crash", "The kernel divides an integer by zero here."),
    "endless": (
        "hang",
        "The kernel was still running here after {seconds:g} s on one core. Check the loop's condition, "
        "or raise --timeout.",
    ),
    "trap": ("crash", "The kernel called Trap."),
    "unsupported": ("unsupported", "The emulator does not have {what}."),
    "wait-hang": ("hang", "This waits for the event {from}_{to} (id {id}), which nothing sets: the device would hang."),
    "core-hang": (
        "hang",
        "{waiting} of {blocks} blocks wait in {api} for others that never arrive ({cores} can run at once): "
        "the device would hang.",
    ),
    "alloc-hang": (
        "hang",
        "AllocTensor finds every buffer of {buffer} in use and would spin for ever. "
        "A FreeTensor is missing or comes too late.",
    ),
    "events-exhausted": ("hang", "All eight ids of this event type are taken. Release them with ReleaseEventID."),
    "empty-dequeue": (
        "queue-protocol",
        "DeQue finds {buffer} empty, so it returns a stale tensor. An EnQue is missing.",
    ),
    "queue-overflow": ("queue-protocol", "EnQue exceeds the depth of {buffer} and overwrites an entry."),
    "queue-not-initialised": ("queue-protocol", "This queue is used before its InitBuffer."),
    "foreign-tensor": ("queue-protocol", "This tensor did not come from AllocTensor, so {buffer} cannot take it."),
    "double-free": ("queue-protocol", "This frees a tensor of {buffer} that is already free."),
    "flag-set-twice": ("flag-protocol", "The flag {from}_{to} (id {id}) is set again before anything waited for it."),
    "flag-left-set": (
        "flag-protocol",
        "Nothing waits for the flag {from}_{to} (id {id}), so it survives into the next kernel.",
    ),
    "ub-over-capacity": (
        "ub-budget",
        "The buffers need {allocated} bytes of UB and there are {size}. "
        "An input that fills them will fault the device.",
    ),
    "gather-fault": ("ub-bounds", "A Gather offset leads outside UB. Its offsets count bytes."),
    "ub-misaligned": (
        "ub-alignment",
        "{api} is given UB address {address} in {buffer}, which is not aligned: the device faults.",
    ),
    "ub-overrun": (
        "ub-bounds",
        "{api} {verb} bytes {begin} to {end} of {buffer}, which has {size}, and runs into its neighbour.",
    ),
    "gm-fault": ("gm-bounds", "{api} {verb} far outside {tensor}, which the device may answer with an exception."),
    "gm-write-overrun": (
        "gm-bounds",
        "{api} writes bytes {begin} to {end} of {tensor}, which has {size}, and damages other tensors.",
    ),
    "gm-read-overrun": (
        "gm-bounds",
        "{api} reads bytes {begin} to {end} of {tensor}, which has {size}; the excess is garbage.",
    ),
    "gm-write-in-padding": (
        "gm-bounds",
        "{api} writes up to byte {end} of {tensor}, which has {size}. "
        "Only the allocator's padding makes that harmless.",
    ),
    "short-copy": (
        "tail-alignment",
        "DataCopy is asked for {asked} elements and moves {copied}: it rounds down to whole 32-byte blocks.",
    ),
}


@dataclass
class _Subject:
    program: Program
    launch: Launch
    hazard: Hazard

    def place(self, site: Site | None) -> Location:
        """A site without a line of the user's is put on the kernel's first line."""
        return (site and site.location) or Location(self.program.kernel_files[0].path, 1)

    def buffer(self, site: Site | None) -> str:
        call = self.program.call_at(site and site.location, "InitBuffer")
        return call.arguments[0].code if call and call.arguments else "its buffer"

    def api(self, site: Site | None) -> str:
        return next((use.api for use in self.launch.instructions if use.site is site), "the access")

    @property
    def tensor(self) -> str:
        copy = next((c for c in api.copies(self.program) if c.call.node.spans(self.place(self.hazard.site))), None)
        call = self.program.call_at(self.hazard.site.location, "GetValue", "SetValue")
        variable = self.program.base_of(node) if (node := copy.gm if copy else call and call.receiver) else None
        return f"the tensor behind {variable.name}" if variable else "its tensor"

    def finding(self, kind: str, message: str, *evidence: str, related: Sequence[Related] = ()) -> Finding:
        hazard = self.hazard
        seen = f"First seen on core {hazard.core}" + f", tile {hazard.tile}" * (hazard.tile >= 0)
        seen += f"; {hazard.occurrences} times in this launch." if hazard.occurrences > 1 else "."
        severity = "error" if hazard.is_error else "warning"
        confirmed = hazard.changed_elements > 0
        return Finding(
            kind, severity, self.place(hazard.site), message, (*evidence, seen), tuple(related), confirmed=confirmed
        )


def _plain(subject: _Subject) -> Finding:
    hazard, facts = subject.hazard, subject.hazard.facts
    kind, wording = _PLAIN[hazard.kind]
    values = {
        "buffer": subject.buffer(hazard.other),
        "tensor": subject.tensor,
        "verb": "writes" if facts.get("write") else "reads",
        "end": facts.get("begin", 0) + facts.get("bytes", 0),
        "seconds": facts.get("milliseconds", 0) / 1000,
    }
    return subject.finding(kind, wording.format(**facts, **values))


def _pipe_race(subject: _Subject) -> Finding:
    hazard, facts = subject.hazard, subject.hazard.facts
    where = "the same GM" if facts["global"] else subject.buffer(facts["buffer"])
    earlier = f"{subject.api(hazard.other)} at line {subject.place(hazard.other).line}"
    does, did = ("writes" if facts[key] else "reads" for key in ("later_writes", "earlier_writes"))
    return subject.finding(
        "missing-sync",
        f"{subject.api(hazard.site)} {does} {where} without waiting for {earlier}, which {did} it. "
        f"The event {facts['from']}_{facts['to']} is missing between them.",
        f"Delaying the {facts['from']} pipe, as the kernel's own events allow, "
        f"changes {hazard.changed_elements} output elements.",
        related=[Related(subject.place(hazard.other), f"{did} {where} on the {facts['from']} pipe")],
    )


def _core_race(subject: _Subject) -> Finding:
    hazard, facts = subject.hazard, subject.hazard.facts
    verb = "writes" if facts["other_writes"] else "reads"
    finding = subject.finding(
        "core-overlap",
        f"Core {hazard.core} writes {facts['bytes']} bytes from byte {facts['begin']} of {subject.tensor} "
        f"that core {facts['other_core']} also {verb}.",
        f"Running the cores in another order changes {hazard.changed_elements} output elements.",
        related=[Related(subject.place(hazard.other), f"the other core {verb} here")]
        * (hazard.other is not hazard.site),
    )
    # The overlap is certain, but it shows at the copy and is caused wherever the ranges were computed.
    return replace(finding, confirmed=False)


def _ub_fault(subject: _Subject) -> Finding:
    facts, buffers = subject.hazard.facts, subject.launch.buffers
    reach = f"{facts['api']} reaches byte {facts['begin'] + facts['bytes']} of a UB of {facts['size']}"
    if facts["allocated"] <= facts["size"]:
        return subject.finding(
            "ub-bounds", f"{reach}: the device faults. Check this call's tensors, offsets and count."
        )
    table = ", ".join(f"{subject.buffer(buffer.site)} {buffer.slots} x {buffer.bytes}" for buffer in buffers)
    finding = subject.finding(
        "ub-budget",
        f"The buffers need {facts['allocated']} bytes of UB and there are {facts['size']}: the device faults.",
        f"Buffers, in bytes: {table}.",
        related=[Related(subject.place(subject.hazard.site), reach)],
    )
    # The mistake lies where the size of the largest buffer was worked out.
    largest = max(buffers, key=lambda buffer: buffer.slots * buffer.bytes)
    call = subject.program.call_at(largest.site.location, "InitBuffer")
    lengths = [node for node, _ in subject.program.uses(call.arguments[-1])] if call else []
    origins = [origin for node in lengths[-1:] for origin in definitions(subject.program, node)]
    return replace(finding, location=origins[0].location if origins else subject.place(largest.site))


_WORDED: dict[str, Callable[[_Subject], Finding]] = {
    "pipe-race": _pipe_race,
    "core-race": _core_race,
    "ub-fault": _ub_fault,
}


def explain_hazards(program: Program, launches: Sequence[Launch]) -> list[Finding]:
    """One finding per kind and line, errors first. A race that no schedule makes visible is left out."""
    subjects = [_Subject(program, launch, hazard) for launch in launches for hazard in launch.hazards]
    findings: dict[tuple[str, Location, str], Finding] = {}
    for subject in sorted(subjects, key=lambda subject: not subject.hazard.is_error):
        hazard = subject.hazard
        if hazard.kind.endswith("-race") and not hazard.is_error:
            continue
        if hazard.kind == "ub-over-capacity" and any(other.hazard.kind == "ub-fault" for other in subjects):
            continue
        finding = _WORDED.get(hazard.kind, _plain)(subject)
        # Everything that overtakes one instruction from one pipe lacks the same event.
        is_race = hazard.kind == "pipe-race"
        place = subject.place(hazard.other) if is_race else finding.location
        findings.setdefault((finding.kind, place, hazard.facts["to"] if is_race else ""), finding)
    return list(findings.values())
