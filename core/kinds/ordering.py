"""Synchronisation: races, flags, queues and hangs."""

from ..messages import Template, say
from .kind import Harm, HazardKind, Kind
from .tiling import RANGE_LESSONS

_PROTOCOL_LESSONS = (
    say("Every AllocTensor needs its FreeTensor, every EnQue its DeQue and every SetFlag its WaitFlag, on every path."),
    say("A protocol mistake often needs several tiles per core to show. Test a size with more tiles than buffers."),
)
_SET_UP_HERE = say("the buffer is set up here")

MISSING_SYNC = Kind(
    "missing-sync",
    "An event or a barrier is missing or misplaced",
    error_when="A race between pipes, or within one, that changes an output. The missing event or barrier is named.",
    warning_when="Two small Mmads on one sum with no barrier between",
    lessons=(
        say(
            "The compiler never orders MTE2, V and MTE3 among themselves. Data needs an event going forward, and "
            "a reused buffer one going back."
        ),
        say("PIPE_ALL and DumpTensor both hide a race. Use them to find it, then add the one event that is missing."),
    ),
    strategies=("add_event", "complete_pair"),
    mutation_wording=Template("The synchronisation is wrong: {mistake}."),
    experiment="sync",
)
PIPE_RACE = HazardKind("pipe-race", MISSING_SYNC, is_race=True)
MMAD_BARRIER = HazardKind(
    "mmad-barrier",
    MISSING_SYNC,
    Template(
        "This Mmad follows another on the same sum, of only {fractals} fractals. Below ten, the vendor asks for "
        "PipeBarrier<PIPE_M> between them."
    ),
    other_site=say("the earlier Mmad"),
)
SCALES_BARRIER = HazardKind(
    "scales-barrier",
    MISSING_SYNC,
    Template(
        "The vendor asks for PipeBarrier<PIPE_FIX> between a copy into the Fixpipe buffer and a store that uses it."
    ),
    other_site=say("the other of the two"),
)

CORE_OVERLAP = Kind(
    "core-overlap",
    "Cores write the same bytes",
    error_when="Cores share bytes, and their order changes an output",
    lessons=RANGE_LESSONS,
    is_about_extent=True,
)
CORE_RACE = HazardKind("core-race", CORE_OVERLAP, is_race=True)

CROSS_CORE_SYNC = Kind(
    "cross-core-sync",
    "A cross-core flag is missing, misplaced or set on the wrong pipe",
    error_when="A cube core and a vector core share bytes that no flag orders, and their order changes an output",
    lessons=(
        say(
            "A cross-core flag follows only the pipe that it names: PIPE_FIX after a Fixpipe, PIPE_MTE3 after a "
            "store, and PIPE_MTE2 after a read."
        ),
        say("A slot of a ring needs two flags: one that says it is full, and one back that says it has been read."),
    ),
    mutation_wording=Template("The cores are not kept in step: {mistake}."),
    strategies=("await_both_lanes",),
)
HANDOVER_RACE = HazardKind("handover-race", CROSS_CORE_SYNC, is_race=True)
LANE_NOT_AWAITED = HazardKind(
    "lane-not-awaited",
    CROSS_CORE_SYNC,
    Template(
        "Both vector cores set this flag, and the cube core waits for only one of them. It takes id {taken_id}, and "
        "never id {id}, which is lane {lane}'s."
    ),
    other_site=say("both lanes set it here"),
    can_spoil=True,
)

PIPE_DIRECTION = Kind(
    "pipe-direction",
    "A pipe of the tile library that stays on the chip is given a ring in GM",
    lessons=(
        say("On Ascend 950, DIR_C2V and DIR_V2C hand a tile straight to the consumer's memory. On A2 they use GM."),
        say("An on-chip pipe needs room for each of its slots in the consumer, and a TFREE after each TPOP."),
    ),
    strategies=("route_through_gm",),
)

CACHE_LINE = Kind(
    "cache-line",
    "Cores share a line of the scalar cache",
    error_when="The scalar cache changes an output, or keeps a polling loop from ending",
    lessons=(
        say(
            "GetValue and SetValue on GM go through a cache of 64-byte lines that is private to the core and that "
            "copies bypass."
        ),
        say(
            "Split scalar work among cores at multiples of 64 bytes, or gather the results in UB and store them "
            "with DataCopyPad."
        ),
    ),
    strategies=("store_by_copy",),
)
SHARED_LINE = HazardKind("shared-line", CACHE_LINE, is_race=True)

# The faults that never show in program order.
RACES = (MISSING_SYNC, CROSS_CORE_SYNC, CACHE_LINE)

HANG = Kind(
    "hang",
    "The kernel never finishes",
    error_when=(
        "A wait that nothing ends, on one core or among several; `AllocTensor` with no free buffer; a flag "
        "set twice before `PIPE_ALL`; `DeQue` with other positions than its `EnQue`; a loop that comes round to "
        "the same state; a `unitFlag` that the other side never answers"
    ),
    lessons=_PROTOCOL_LESSONS,
    strategies=("register_first",),
)
ENDLESS = HazardKind("endless", HANG)
DEQUEUE_HANG = HazardKind(
    "dequeue-hang",
    HANG,
    Template(
        "DeQue waits for the event {from}_{to}, and the EnQue of {buffer} set {set_from}_{set_to}: the device "
        "would hang. Give both the same positions."
    ),
    other_site=_SET_UP_HERE,
)
WAIT_HANG = HazardKind(
    "wait-hang",
    HANG,
    Template(
        "The {to} pipe waits here for the event {from}_{to} (id {id}), which nothing sets: the device would hang."
    ),
)
MUTEX_HANG = HazardKind(
    "mutex-hang",
    HANG,
    Template("The {to} pipe waits here for mutex {id}, which the {from} pipe never unlocks: the device would hang."),
)
FLAG_HANG = HazardKind(
    "flag-hang",
    HANG,
    Template(
        "The flag {from}_{to} (id {id}) is set twice with no wait between, and the next PIPE_ALL barrier "
        "would hang the device."
    ),
    other_site=say("it was first set here"),
)
CUBE_SYNC_HANG = HazardKind(
    "cube-sync-hang", HANG, Template("SyncAll<false> waits for cube cores, and this kernel has none.")
)
SYNC_WORKSPACE = HazardKind(
    "sync-workspace",
    HANG,
    Template("SyncAll needs {bytes} bytes of zeros in its workspace, which nothing has written."),
)
COUNTER_OVERFLOW = HazardKind(
    "counter-overflow",
    HANG,
    Template("The cross-core flag {id} is set more than 15 times ahead of its waits, which its counter cannot hold."),
)
ALLOC_HANG = HazardKind(
    "alloc-hang",
    HANG,
    Template(
        "AllocTensor finds every buffer of {buffer} in use and would spin for ever. A FreeTensor is missing "
        "or comes too late."
    ),
    other_site=_SET_UP_HERE,
)
UNIT_FLAG_NEVER_SET = HazardKind(
    "unit-flag-never-set",
    HANG,
    Template(
        "With its unitFlag this waits for fractals of L0C that no Mmad with unitFlag 3 has released: the device "
        "would hang. The last Mmad of a sum needs 3, and must cover all that is stored."
    ),
    other_site=say("the last to use those fractals"),
)
UNIT_FLAG_STILL_SET = HazardKind(
    "unit-flag-still-set",
    HANG,
    Template(
        "With its unitFlag this Mmad waits for fractals of L0C that no Fixpipe with unitFlag 3 has released: the "
        "device would hang. Only the last Mmad of a sum takes 3, and its Fixpipe must cover as much."
    ),
    other_site=say("the last to use those fractals"),
)
CORE_HANG = HazardKind("core-hang", HANG)

FLAG_PROTOCOL = Kind(
    "flag-protocol",
    "Flags are set and awaited out of step",
    error_when=(
        "A flag set twice or never awaited, also that of an `EnQue`; no ids left; an id above 7; `SyncAll` in "
        "an `AIV_ONLY` kernel"
    ),
    warning_when=(
        "A flag with a queue's id. No ids left for a kernel's very last frees; a test that would pass is then "
        "not checked. A cross-core flag or a `unitFlag` left set, or a counter that only timing keeps from overflowing."
    ),
)
LOCKED_TWICE = HazardKind(
    "locked-twice",
    FLAG_PROTOCOL,
    Template("The {pipe} pipe locks mutex {id} while it still holds it. The vendor says that anything may follow."),
    other_site=say("it was locked here"),
)
NOT_LOCKED = HazardKind(
    "not-locked",
    FLAG_PROTOCOL,
    Template("The {pipe} pipe unlocks mutex {id}, which it does not hold. The vendor says that anything may follow."),
    other_site=say("the last Lock"),
)
CROSS_FLAG_LEFT = HazardKind(
    "cross-flag-left",
    FLAG_PROTOCOL,
    Template(
        "The cross-core flag {id} is set {count} more times than it is awaited. A wait in the next kernel may end "
        "too early."
    ),
    can_spoil=True,
)
COUNTER_MAY_OVERFLOW = HazardKind(
    "counter-may-overflow",
    FLAG_PROTOCOL,
    Template(
        "Nothing keeps this core from setting the cross-core flag {id} more than 15 times ahead of its waits, which "
        "its counter cannot hold. It works only while the other side keeps up."
    ),
)
UNIT_FLAG_LEFT = HazardKind(
    "unit-flag-left",
    FLAG_PROTOCOL,
    Template(
        "No Fixpipe with unitFlag 3 releases all the fractals that this Mmad has marked. An Mmad of the next kernel "
        "may wait for them."
    ),
)
FLAG_LEFT_SET = HazardKind(
    "flag-left-set",
    FLAG_PROTOCOL,
    Template(
        "Nothing waits for the flag {from}_{to} (id {id}), so it survives into the next kernel, and ends a "
        "wait there too early or hangs it."
    ),
    harm=Harm.ALWAYS,
)
NEVER_DEQUEUED = HazardKind(
    "never-dequeued",
    FLAG_PROTOCOL,
    Template(
        "No DeQue waits for the flag of an EnQue of {buffer}, so it survives into the next kernel, and ends a "
        "wait there too early or hangs it."
    ),
    harm=Harm.ALWAYS,
)
EVENTS_EXHAUSTED = HazardKind(
    "events-exhausted",
    FLAG_PROTOCOL,
    Template(
        "All eight ids of the event {from}_{to} are taken, and the device may hang. Use fewer buffers, "
        "FreeAllEvent or ReleaseEventID."
    ),
    harm=Harm.ALWAYS,
)
LAST_FREES = HazardKind(
    "last-frees",
    FLAG_PROTOCOL,
    Template(
        "This FreeTensor needs a ninth event id. Only frees follow it, and other work would hang the device. "
        "Use a TBuf for some of the buffers."
    ),
)
SYNC_NEEDS_MIX = HazardKind(
    "sync-needs-mix",
    FLAG_PROTOCOL,
    Template(
        "Synchronising cores in hardware needs a MIX kernel type, and this one is declared "
        "KERNEL_TYPE_AIV_ONLY. Declare KERNEL_TYPE_MIX_AIV_1_0."
    ),
    harm=Harm.ALWAYS,
)
FLAG_SET_TWICE = HazardKind(
    "flag-set-twice",
    FLAG_PROTOCOL,
    Template(
        "The flag {from}_{to} (id {id}) is set again before anything waited for it, which is undefined and "
        "may hang the device."
    ),
    other_site=say("it was first set here"),
    harm=Harm.ALWAYS,
    explained_by=FLAG_HANG,
)
NO_SUCH_EVENT = HazardKind(
    "no-such-event",
    FLAG_PROTOCOL,
    Template("The device has no flag {from}_{to} (id {id}): its ids are 0 to 7."),
    harm=Harm.ALWAYS,
    explained_by=EVENTS_EXHAUSTED,
)
FLAG_OF_QUEUE = HazardKind(
    "flag-of-queue",
    FLAG_PROTOCOL,
    Template(
        "The flag {from}_{to} (id {id}) is in use by {buffer}, so either may take the other's signal. Get an "
        "id from FetchEventID."
    ),
    other_site=_SET_UP_HERE,
    explained_by=FLAG_HANG,
)

QUEUE_PROTOCOL = Kind(
    "queue-protocol",
    "A queue or a pool is used out of turn",
    error_when="`DeQue` of an empty queue; `EnQue` beyond the depth; use before `InitBuffer`; a double free",
    warning_when="A leak; use after free; another queue's tensor; two live `TPipe`s; a second `DeQue` at depth 1",
    lessons=_PROTOCOL_LESSONS,
)
EMPTY_DEQUEUE = HazardKind(
    "empty-dequeue",
    QUEUE_PROTOCOL,
    Template("DeQue finds {buffer} empty, so it returns a stale tensor. An EnQue is missing."),
    other_site=_SET_UP_HERE,
)
REPEATED_DEQUEUE = HazardKind(
    "repeated-dequeue",
    QUEUE_PROTOCOL,
    Template("DeQue finds {buffer} empty. At depth 1 it returns the last tensor again, and waits for nothing."),
    other_site=_SET_UP_HERE,
)
QUEUE_OVERFLOW = HazardKind(
    "queue-overflow",
    QUEUE_PROTOCOL,
    Template("EnQue exceeds the depth of {buffer} and overwrites an entry."),
    other_site=_SET_UP_HERE,
    harm=Harm.ALWAYS,
)
QUEUE_NOT_INITIALISED = HazardKind(
    "queue-not-initialised", QUEUE_PROTOCOL, Template("This queue is used before its InitBuffer.")
)
POOL_NOT_INITIALISED = HazardKind(
    "pool-not-initialised", QUEUE_PROTOCOL, Template("This pool is used before its InitBufPool, or after its Destroy.")
)
FOREIGN_TENSOR = HazardKind(
    "foreign-tensor",
    QUEUE_PROTOCOL,
    Template("This tensor did not come from AllocTensor, so {buffer} cannot take it."),
    other_site=_SET_UP_HERE,
)
WRONG_QUEUE = HazardKind(
    "wrong-queue", QUEUE_PROTOCOL, Template("This gives a tensor of {home} to {buffer}, and gets that queue's events.")
)
DOUBLE_FREE = HazardKind(
    "double-free",
    QUEUE_PROTOCOL,
    Template(
        "This frees a tensor of {buffer} that is already free. Nothing waits for the first one's flag, so it "
        "survives into the next kernel, and ends a wait there too early or hangs it."
    ),
    other_site=_SET_UP_HERE,
    harm=Harm.ALWAYS,
)
USE_AFTER_FREE = HazardKind(
    "use-after-free",
    QUEUE_PROTOCOL,
    Template("{api} uses a tensor of {buffer} after its FreeTensor, so the buffer's next user does not wait for it."),
    other_site=_SET_UP_HERE,
    is_per_buffer=True,
)
TWO_PIPES = HazardKind(
    "two-pipes",
    QUEUE_PROTOCOL,
    Template("A second TPipe is made while the first is alive, and both hand out the same UB and event ids."),
    other_site=say("the first is made here"),
)
LEAK = HazardKind("leak", QUEUE_PROTOCOL, Template("A tensor of {buffer} is never freed."), explained_by=DOUBLE_FREE)

ATOMIC_MODE = Kind(
    "atomic-mode",
    "A store has the wrong atomic mode",
    warning_when="The atomic mode is left on",
    lessons=(
        say(
            "Stores that several cores make to one place need the atomic mode, and an output that starts out as zeros."
        ),
        say("The atomic mode stays on until SetAtomicNone. Turn it on and off around the one store that needs it."),
    ),
    mutation_wording=Template("The store has the wrong mode: {mistake}."),
)
ATOMIC_LEFT_ON = HazardKind(
    "atomic-left-on",
    ATOMIC_MODE,
    Template("The atomic mode is still on when the kernel ends, and later kernels may inherit it. Call SetAtomicNone."),
)

UNTRIED_RACE = Kind(
    "untried-race",
    "A race could not be tried",
    warning_when="A race whose schedule could not be run. A test that would pass is then not checked.",
)
UNTRIED = HazardKind(
    "untried",
    UNTRIED_RACE,
    Template("This access may race with another. Whether that changes an output is not known: {why}."),
    other_site=say("the other access"),
    harm=Harm.GAP,
)

FULL_BARRIER = Kind("full-barrier", "A `PIPE_ALL` barrier may hide a missing event")
