"""Hazards whose wording needs only their facts."""

from ....core.finding import Finding
from .subject import Subject

_FLAG = "flag {from}_{to} (id {id})"
_SURVIVES = "so it survives into the next kernel, and ends a wait there too early or hangs it."
_DECLARED = "the buffer is set up here"

# The finding's kind, its message, and what the hazard's other site is.
_WORDING: dict[str, tuple[str, str, str]] = {
    "crash": ("crash", "The kernel crashed here ({signal}). Check the raw pointers and indices on this line.", ""),
    "division-by-zero": ("crash", "The kernel divides an integer by zero here.", ""),
    "endless": (
        "hang",
        "The kernel was still running here after {seconds:g} s on one core. Check the loop's condition, "
        "or raise --timeout.",
        "",
    ),
    "trap": ("crash", "The kernel called Trap, or an assertion failed.", ""),
    "unsupported": ("unsupported", "The emulator does not have {what}.", ""),
    "too-slow": ("unsupported", "The launch would take {seconds:.0f} s or more on the emulator.", ""),
    "untried": (
        "untried-race",
        "This access may race with another. Whether that changes an output is not known: {why}.",
        "the other access",
    ),
    "refused": ("not-on-device", "Atlas A2 has no {what}.", ""),
    "truncated": ("narrow-field", "The {field} is {given}, and the instruction keeps {kept} of it.", ""),
    "length-as-count": (
        "narrow-field",
        "{api} runs in counter mode with a mask made from the length {length}. That gives lane bits, which it reads as "
        "a count of {count}. Use SetVectorMask<T, MaskMode::COUNTER>.",
        "",
    ),
    "plain-pointer": (
        "crash",
        "This follows a tensor's UB address that was cast to a pointer without __ubuf__. The address is an offset in "
        "UB and means nothing elsewhere, so the device faults. Cast it to a __ubuf__ pointer, or use GetValue and "
        "SetValue.",
        "",
    ),
    "no-workspace": (
        "gm-bounds",
        "{api} {verb} where GetUserWorkspace points if no system workspace is set, since that call ignores its "
        "argument: the device faults. In a direct launch, define HAVE_WORKSPACE or call SetSysWorkspace first. In a "
        "registered operator, ask for a workspace in the tiling function.",
        "",
    ),
    "dequeue-hang": (
        "hang",
        "DeQue waits for the event {from}_{to}, and the EnQue of {buffer} set {set_from}_{set_to}: the device would "
        "hang. Give both the same positions.",
        _DECLARED,
    ),
    "wait-hang": (
        "hang",
        "The {to} pipe waits here for the event {from}_{to} (id {id}), which nothing sets: the device would hang.",
        "",
    ),
    "flag-hang": (
        "hang",
        f"The {_FLAG} is set twice with no wait between, and the next PIPE_ALL barrier would hang the device.",
        "it was first set here",
    ),
    "flag-set-twice": (
        "flag-protocol",
        f"The {_FLAG} is set again before anything waited for it, which is undefined and may hang the device.",
        "it was first set here",
    ),
    "flag-left-set": ("flag-protocol", f"Nothing waits for the {_FLAG}, {_SURVIVES}", ""),
    "never-dequeued": ("flag-protocol", f"No DeQue waits for the flag of an EnQue of {{buffer}}, {_SURVIVES}", ""),
    "no-such-event": ("flag-protocol", f"The device has no {_FLAG}: its ids are 0 to 7.", ""),
    "flag-of-queue": (
        "flag-protocol",
        f"The {_FLAG} is in use by {{buffer}}, so either may take the other's signal. Get an id from FetchEventID.",
        _DECLARED,
    ),
    "events-exhausted": (
        "flag-protocol",
        "All eight ids of the event {from}_{to} are taken, and the device may hang. Use fewer buffers, "
        "FreeAllEvent or ReleaseEventID.",
        "",
    ),
    "last-frees": (
        "flag-protocol",
        "This FreeTensor needs a ninth event id, which may hang the device even though only frees follow it.",
        "",
    ),
    "unseen-store": (
        "unseen-store",
        "The kernel stores to GM through a pointer or reference that the emulator cannot follow.",
        "",
    ),
    "cube-sync-hang": ("hang", "SyncAll<false> waits for cube cores, and this kernel has none.", ""),
    "sync-needs-mix": (
        "flag-protocol",
        "Synchronising cores in hardware needs a MIX kernel type, and this one is declared KERNEL_TYPE_AIV_ONLY. "
        "Declare KERNEL_TYPE_MIX_AIV_1_0.",
        "",
    ),
    "sync-workspace": ("hang", "SyncAll needs {bytes} bytes of zeros in its workspace, which nothing has written.", ""),
    "counter-overflow": (
        "hang",
        "The cross-core flag {id} is set more than 15 times ahead of its waits, which its counter cannot hold.",
        "",
    ),
    "alloc-hang": (
        "hang",
        "AllocTensor finds every buffer of {buffer} in use and would spin for ever. "
        "A FreeTensor is missing or comes too late.",
        _DECLARED,
    ),
    "empty-dequeue": (
        "queue-protocol",
        "DeQue finds {buffer} empty, so it returns a stale tensor. An EnQue is missing.",
        _DECLARED,
    ),
    "queue-overflow": ("queue-protocol", "EnQue exceeds the depth of {buffer} and overwrites an entry.", _DECLARED),
    "queue-not-initialised": ("queue-protocol", "This queue is used before its InitBuffer.", ""),
    "pool-not-initialised": ("queue-protocol", "This pool is used before its InitBufPool, or after its Destroy.", ""),
    "foreign-tensor": (
        "queue-protocol",
        "This tensor did not come from AllocTensor, so {buffer} cannot take it.",
        _DECLARED,
    ),
    "wrong-queue": ("queue-protocol", "This gives a tensor of {home} to {buffer}, and gets that queue's events.", ""),
    "double-free": (
        "queue-protocol",
        f"This frees a tensor of {{buffer}} that is already free. Nothing waits for the first one's flag, {_SURVIVES}",
        _DECLARED,
    ),
    "use-after-free": (
        "queue-protocol",
        "{api} uses a tensor of {buffer} after its FreeTensor, so the buffer's next user does not wait for it.",
        _DECLARED,
    ),
    "leak": ("queue-protocol", "A tensor of {buffer} is never freed.", ""),
    "two-pipes": (
        "queue-protocol",
        "A second TPipe is made while the first is alive, and both hand out the same UB and event ids.",
        "the first is made here",
    ),
    "pool-over-capacity": ("ub-budget", "The buffers of {buffer} need {allocated} bytes, and it has {size}.", ""),
    "gather-fault": ("ub-bounds", "An offset of {api} leads outside UB. Its offsets count bytes.", ""),
    "ub-misaligned": (
        "ub-alignment",
        "{api} is given UB address {address} in {buffer}, which is no multiple of {alignment}: the device faults.",
        "",
    ),
    "gm-misaligned": (
        "gm-alignment",
        "{api} starts at byte {address} of {tensor}, which is no multiple of its element size, {alignment}.",
        "",
    ),
    "hidden-scratch": (
        "ub-bounds",
        "{api} overwrites {bytes} bytes of UB from byte {address} for its own use, and {buffer} lies there. "
        "Leave the last 8 KB of UB free.",
        _DECLARED,
    ),
    "operand-overlap": (
        "operand-overlap",
        "{api} reads in a later repeat what an earlier one wrote in {buffer}. The device's result is undefined, "
        "and is garbage here.",
        "",
    ),
    "call-overlap": (
        "operand-overlap",
        "{api} writes its {written} while it still needs its {needed}, and here the two overlap. "
        "Give it separate tensors.",
        "",
    ),
    "unused-result": (
        "unused-result",
        "What this puts into {home} is overwritten before anything reads it.",
        "overwrites it",
    ),
    "atomic-left-on": (
        "atomic-mode",
        "The atomic mode is still on when the kernel ends, and later kernels may inherit it. Call SetAtomicNone.",
        "",
    ),
    "gm-fault": ("gm-bounds", "{api} {verb} far outside {tensor}, which the device may answer with an exception.", ""),
    "gm-write-overrun": (
        "gm-bounds",
        "{api} writes bytes {begin} to {end} of {tensor}, which has {size}, and damages other tensors.",
        "",
    ),
    "gm-read-overrun": (
        "gm-bounds",
        "{api} reads bytes {begin} to {end} of {tensor}, which has {size}; the excess is garbage.",
        "",
    ),
    "gm-write-in-padding": (
        "gm-bounds",
        "{api} writes up to byte {end} of {tensor}, which has {size}. "
        "Only the allocator's padding spares the next tensor.",
        "",
    ),
    "short-copy": (
        "tail-alignment",
        "DataCopy is asked for {asked} elements and moves {copied}: it rounds down to whole 32-byte blocks.",
        "",
    ),
}


def plain(subject: Subject) -> Finding:
    hazard, facts = subject.hazard, subject.hazard.facts
    kind, wording, other = _WORDING[hazard.kind]
    values = {
        "buffer": subject.buffer(hazard.other),
        "home": subject.buffer(facts.get("buffer")),
        "tensor": subject.tensor,
        "verb": "writes" if facts.get("write") else "reads",
        "end": facts.get("begin", 0) + facts.get("bytes", 0),
        "seconds": facts.get("milliseconds", 0) / 1000,
    }
    related = subject.related(hazard.other, other) if other else []
    return subject.finding(kind, wording.format(**facts | values), related=related)
