"""The vector functions of Ascend 950: their registers and masks, and the threads of SIMT."""

from ..messages import Template, say
from .kind import Harm, HazardKind, Kind
from .memory import UNINITIALISED
from .ordering import HANG
from .run import NOT_ON_DEVICE

MISSING_MEMORY_BARRIER = Kind(
    "missing-membar",
    "A `LocalMemBar` is missing within a vector function",
    error_when="A load or a store may overtake an earlier store to the same bytes, and that changes an output",
    warning_when="A store may overtake an earlier load that it does not depend on",
    lessons=(
        say(
            "Within a vector function only registers order the accesses to UB. What is stored and then loaded into "
            "another register needs LocalMemBar<VEC_STORE, VEC_LOAD> in between."
        ),
        say("Keep a value in its register for as long as it is needed. That takes no barrier, and is faster too."),
    ),
    strategies=("add_memory_barrier",),
)
REGISTER_RACE = HazardKind(
    "register-race",
    MISSING_MEMORY_BARRIER,
    Template(
        "{api} reads bytes that an earlier {earlier_api} of this function stores from another register, and may "
        "overtake it. Put LocalMemBar<VEC_STORE, VEC_LOAD> between them."
    ),
    wording_of_write=Template(
        "{api} writes bytes that an earlier {earlier_api} of this function stores from another register, and may "
        "overtake it. Put LocalMemBar<VEC_STORE, VEC_STORE> between them."
    ),
    other_site=say("the earlier store"),
    is_race=True,
)
STORE_MAY_OVERTAKE = HazardKind(
    "store-may-overtake",
    MISSING_MEMORY_BARRIER,
    Template(
        "{api} overwrites bytes that an earlier {earlier_api} reads, with a value that does not depend on that load. "
        "The vendor asks for LocalMemBar<VEC_LOAD, VEC_STORE> between them."
    ),
    other_site=say("the earlier load"),
)

MASK_WIDTH = Kind(
    "mask-width",
    "A mask is made for elements of another width than it is used on",
    lessons=(
        say(
            "A mask has a bit for each byte, and an element obeys that of its first byte. So a mask for another width "
            "is accepted, and enables other lanes."
        ),
        say("Make the mask for the widest type in the loop. UpdateMask also takes that many from its count."),
    ),
    strategies=("widen_mask",),
    can_spoil=True,
)
WRONG_MASK_WIDTH = HazardKind(
    "mask-width",
    MASK_WIDTH,
    Template("This mask is made for elements of {made_for} bits, and {api} uses it on lanes of {used_for} bits."),
    other_site=say("it is used here"),
    harm=Harm.NOTE,
    can_spoil=True,
)

ZEROED_LANES = Kind(
    "zeroed-lanes",
    "A masked instruction clears what an accumulator had gathered",
    lessons=(
        say("Inactive lanes of a result become zero. An accumulator that meets the tail's mask loses its other lanes."),
        say("Add, Max and Min keep them with MaskMergeMode::MERGING. Or clear the term, and add it under a full mask."),
    ),
    strategies=("merge_lanes",),
    can_spoil=True,
)
LANES_ZEROED = HazardKind(
    "lanes-zeroed",
    ZEROED_LANES,
    Template(
        "This sets its inactive lanes to zero, from lane {lane} on, though they held earlier results that {api} then "
        "uses. Give it MaskMergeMode::MERGING."
    ),
    other_site=say("the zeroed lanes are used here"),
    harm=Harm.NOTE,
    can_spoil=True,
)

UNALIGNED_PROTOCOL = Kind(
    "unaligned-protocol",
    "An unaligned load lacks its `LoadUnAlignPre`, or an unaligned store its `StoreUnAlignPost`",
    warning_when="Bytes stay in the carry register, or come from one that was not filled for their address",
    lessons=(
        say("StoreUnAlign writes only up to the last block boundary. The rest reaches UB with StoreUnAlignPost."),
        say("Start each run of unaligned loads with LoadUnAlignPre, and end a run of stores before the address jumps."),
    ),
    strategies=("flush_store",),
    can_spoil=True,
)
UNFLUSHED_STORE = HazardKind(
    "unflushed-store",
    UNALIGNED_PROTOCOL,
    Template(
        "The last {bytes} bytes of this {api} stay in its carry register and never reach UB. StoreUnAlignPost is "
        "missing."
    ),
    can_spoil=True,
)
UNPRIMED_LOAD = HazardKind(
    "unprimed-load",
    UNALIGNED_PROTOCOL,
    Template("{api} takes its first bytes from a carry register that {what}. Call LoadUnAlignPre for this address."),
    can_spoil=True,
)

UNSET_REGISTER = HazardKind(
    "unset-register",
    UNINITIALISED,
    Template("{api} reads a register that nothing has set."),
    harm=Harm.NOTE,
    can_spoil=True,
)

THREAD_RACE = Kind(
    "thread-race",
    "Threads touch the same element with nothing to order them",
    error_when="Two threads of a block share an element between two barriers, and their order changes an output",
    lessons=(
        say("A thread's += is a load and a store, and another's can fall between them. Use asc_atomic_add."),
        say("What one thread writes for another needs asc_syncthreads between the write and the read."),
    ),
    strategies=("order_threads",),
)
RACING_THREADS = HazardKind("thread-race", THREAD_RACE, is_race=True)

THREAD_HANG = HazardKind(
    "thread-hang",
    HANG,
    Template(
        "Only {waiting} of {threads} threads reach this barrier, and thread {thread} does not. The device would hang."
    ),
)
TOO_MANY_THREADS = HazardKind(
    "too-many-threads",
    NOT_ON_DEVICE,
    Template("This function is started with {threads} threads, and its __launch_bounds__ allow {most}."),
)

LANE_LAYOUT = Kind(
    "lane-layout",
    "A Cast between widths and a load or a store disagree on where the narrow elements lie",
    lessons=(
        say("A Cast between widths uses the even narrow lanes with RegLayout::ZERO, and the odd ones with ONE."),
        say("Load with DIST_UNPACK before a widening Cast, and store with DIST_PACK after a narrowing one."),
    ),
    strategies=("place_lanes",),
)

GRID_STRIDE = Kind(
    "grid-stride",
    "Threads step through the elements as if there were one core",
    lessons=(
        say("A thread that starts at blockIdx.x * blockDim.x + threadIdx.x steps by gridDim.x * blockDim.x."),
        say("Test with more elements than all the cores have threads."),
    ),
    strategies=("stride_over_grid",),
)

ZERO_COUNT = Kind(
    "zero-count",
    "A call on tensors is given no elements, which only A2 promises to pass over",
    warning_when="Its count or its number of repeats is 0",
    lessons=(
        say("On Ascend 950 the calls on tensors are software, and a count of 0 need not leave the destination alone."),
        say("Guard the tail with `if (count > 0)`."),
    ),
)
EMPTY_CALL = HazardKind(
    "zero-count",
    ZERO_COUNT,
    Template("{api} is given no elements. Here it does nothing, but Ascend 950 does not promise that."),
)
