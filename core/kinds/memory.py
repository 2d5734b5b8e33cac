"""Memory: bounds, alignment, capacity, and bytes that nothing wrote."""

from ..messages import Template, say
from .kind import Harm, HazardKind, Kind

_BOUNDS_LESSONS = (
    say(
        "Nothing on the device checks an access against its tensor or buffer: an overrun lands silently in "
        "the neighbour."
    ),
    say(
        "Derive a buffer's size, its copies' lengths and its vector counts from one variable, so that they "
        "cannot drift apart."
    ),
)
_SET_UP_HERE = say("the buffer is set up here")
_POISON_LESSONS = (
    say(
        "UB and torch.empty hold whatever was there before, often zeros or an earlier right answer. Fill what you read."
    ),
    say("Padding is harmless until it is reduced or copied out. Test a length that is not a multiple of the block."),
)

UB_BOUNDS = Kind(
    "ub-bounds",
    "An access leaves its buffer",
    error_when="An access beyond UB; one beyond its buffer whose bytes reach a wrong element",
    warning_when="Any other access beyond its buffer; a buffer under hidden scratch",
    lessons=_BOUNDS_LESSONS,
    mutation_wording=Template("The buffer has the wrong size: {mistake}."),
    can_spoil=True,
    is_about_extent=True,
)
GATHER_FAULT = HazardKind(
    "gather-fault", UB_BOUNDS, Template("An offset of {api} leads outside UB. Its offsets count bytes.")
)
HIDDEN_SCRATCH = HazardKind(
    "hidden-scratch",
    UB_BOUNDS,
    Template(
        "{api} overwrites {bytes} bytes of UB from byte {address} for its own use, and {buffer} lies there. "
        "Leave the last 8 KB of UB free."
    ),
    other_site=_SET_UP_HERE,
    is_per_buffer=True,
)
UB_OVERRUN = HazardKind("ub-overrun", UB_BOUNDS, can_spoil=True, is_per_buffer=True)
UB_FAULT = HazardKind("ub-fault", UB_BOUNDS)

UB_BUDGET = Kind(
    "ub-budget",
    "The buffers do not fit in UB",
    error_when="Buffers beyond the capacity are touched; their table is shown",
    warning_when="They are not touched; a `TBufPool` is too small",
    lessons=(
        say(
            "The host's bytes per element must count every buffer, times its number of copies, including those "
            "for float32 casts."
        ),
        say(
            "InitBuffer does not check the capacity, and a small input never reaches the end of UB. Test a size "
            "that fills a tile."
        ),
    ),
    strategies=("shrink_tile",),
    mutation_wording=Template("The tile is sized for less UB than its buffers take: {mistake}."),
)
POOL_OVER_CAPACITY = HazardKind(
    "pool-over-capacity", UB_BUDGET, Template("The buffers of {buffer} need {allocated} bytes, and it has {size}.")
)
UB_OVER_CAPACITY = HazardKind("ub-over-capacity", UB_BUDGET, can_spoil=True, explained_by=UB_FAULT)

UB_ALIGNMENT = Kind(
    "ub-alignment",
    "An operand in UB is misaligned",
    error_when="A misaligned operand",
    is_about_extent=True,
)
UB_MISALIGNED = HazardKind(
    "ub-misaligned",
    UB_ALIGNMENT,
    Template(
        "{api} is given the address {address} of {space} in {buffer}, which is no multiple of {alignment}: "
        "the device faults."
    ),
)

GM_BOUNDS = Kind(
    "gm-bounds",
    "An access leaves its tensor",
    error_when=(
        "A write beyond a tensor's padding; any access over 2 MB outside it; `GetUserWorkspace` with no "
        "system workspace"
    ),
    warning_when="A write into the padding; a read beyond it",
    lessons=_BOUNDS_LESSONS,
    can_spoil=True,
    is_about_extent=True,
)
NO_WORKSPACE = HazardKind(
    "no-workspace",
    GM_BOUNDS,
    Template(
        "{api} reads where GetUserWorkspace points if no system workspace is set, since that call ignores "
        "its argument: the device faults. In a direct launch, define HAVE_WORKSPACE or call SetSysWorkspace "
        "first. In a registered operator, ask for a workspace in the tiling function."
    ),
    wording_of_write=Template(
        "{api} writes where GetUserWorkspace points if no system workspace is set, since that call ignores "
        "its argument: the device faults. In a direct launch, define HAVE_WORKSPACE or call SetSysWorkspace "
        "first. In a registered operator, ask for a workspace in the tiling function."
    ),
)
GM_FAULT = HazardKind(
    "gm-fault",
    GM_BOUNDS,
    Template("{api} reads far outside {tensor}, which the device may answer with an exception."),
    wording_of_write=Template("{api} writes far outside {tensor}, which the device may answer with an exception."),
)
GM_WRITE_OVERRUN = HazardKind(
    "gm-write-overrun",
    GM_BOUNDS,
    Template("{api} writes bytes {begin} to {end} of {tensor}, which has {size}, and damages other tensors."),
    harm=Harm.ALWAYS,
)
GM_READ_OVERRUN = HazardKind(
    "gm-read-overrun",
    GM_BOUNDS,
    Template("{api} reads bytes {begin} to {end} of {tensor}, which has {size}; the excess is garbage."),
)
GM_WRITE_IN_PADDING = HazardKind(
    "gm-write-in-padding",
    GM_BOUNDS,
    Template(
        "{api} writes up to byte {end} of {tensor}, which has {size}. Only the allocator's padding spares the "
        "next tensor."
    ),
)

GM_ALIGNMENT = Kind(
    "gm-alignment",
    "An address in GM is misaligned",
    error_when="A misaligned operand",
)
GM_MISALIGNED = HazardKind(
    "gm-misaligned",
    GM_ALIGNMENT,
    Template("{api} starts at byte {address} of {tensor}, which is no multiple of its element size, {alignment}."),
)

OPERAND_OVERLAP = Kind(
    "operand-overlap",
    "A call's tensors overlap",
    warning_when=(
        "One repeat reads what an earlier one wrote, which gives garbage; a high-level call does not survive "
        "the overlap of its tensors"
    ),
    strategies=("call_options",),
    can_spoil=True,
)
REPEAT_OVERLAP = HazardKind(
    "operand-overlap",
    OPERAND_OVERLAP,
    Template(
        "{api} reads in a later repeat what an earlier one wrote in {buffer}. The device's result is "
        "undefined, and is garbage here."
    ),
)
CALL_OVERLAP = HazardKind(
    "call-overlap",
    OPERAND_OVERLAP,
    Template(
        "{api} writes its {written} while it still needs its {needed}, and here the two overlap. Give it "
        "separate tensors."
    ),
    can_spoil=True,
)

REDUCE_CLOBBER = Kind(
    "reduce-clobber",
    "A reduction's result or scratch lands on live data",
    lessons=(
        say("A reduction's result lands on the first elements of its destination. Give it a buffer of its own."),
        say("When only the first element of each row is wrong, look for a scalar result that was stored over it."),
    ),
    strategies=("spare_reduced_data",),
)

UNINITIALISED = Kind(
    "uninitialised",
    "Memory is read before anything wrote it",
    error_when="In a wrong element",
    warning_when="In an element that the test accepts or leaves out",
    lessons=_POISON_LESSONS,
    strategies=("zero_output",),
    mutation_wording=Template("A value is used before it is set: {mistake}."),
    is_symptom=True,
)
POISON_IN_OUTPUT = HazardKind("uninitialised", UNINITIALISED)

UNSET_VARIABLE = Kind(
    "unset-variable",
    "A member or a local is read before it is set",
    lessons=(
        say("A kernel's object lies on the stack, so its members start as garbage and not as 0."),
        say("In Init, set the plain members first, and then what is computed from them."),
    ),
    strategies=("assign_earlier",),
)

NEVER_WRITTEN = Kind(
    "never-written",
    "Nothing writes some of the output",
    error_when="In a wrong element",
    warning_when="In an element that the test accepts or leaves out",
    lessons=_POISON_LESSONS,
    is_symptom=True,
    is_about_extent=True,
)
UNWRITTEN_OUTPUT = HazardKind("never-written", NEVER_WRITTEN)

UNUSED_RESULT = Kind("unused-result", "A result is overwritten before anything reads it")
OVERWRITTEN_RESULT = HazardKind(
    "unused-result",
    UNUSED_RESULT,
    Template("What this puts into {home} is overwritten before anything reads it."),
    other_site=say("overwrites it"),
    harm=Harm.NOTE,
)

UNSEEN_STORE = Kind(
    "unseen-store",
    "A store could not be followed",
    warning_when=(
        "A store through a [hidden pointer](emulator.md#raw-pointers). A test that would pass is then not checked."
    ),
)
HIDDEN_STORE = HazardKind(
    "unseen-store",
    UNSEEN_STORE,
    Template("The kernel stores to GM through a pointer or reference that the emulator cannot follow."),
    undecided=say(
        "a check of its stores through a pointer or reference. Use SetValue, or subscript a pointer that is "
        "declared __gm__"
    ),
)
