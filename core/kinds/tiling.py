"""Tiling: offsets, lengths and the split among cores."""

from ..messages import Template, say
from .kind import HazardKind, Kind

RANGE_LESSONS = (
    say(
        "Each core's start is the sum of the lengths before it. With uneven shares, that is not its index "
        "times its own share."
    ),
    say(
        "Test sizes that do not divide evenly among the cores, and exact multiples too: one has a short last "
        "share, the other none."
    ),
)

GM_OFFSET = Kind(
    "gm-offset",
    "An offset into GM is wrong",
    lessons=(
        say(
            "A GlobalTensor's index counts elements. A tile starts at its number times the full tile length, "
            "after its core's start."
        ),
        say(
            "Constant input hides every addressing mistake, and so does a single tile. Test varied values over "
            "several tiles and cores."
        ),
    ),
    mutation_wording=Template("The GM offset is wrong: {mistake}."),
    experiment="input",
)

COPY_LENGTH = Kind(
    "copy-length",
    "The length of a copy is wrong",
    lessons=(
        say("DataCopyPad counts bytes, DataCopy counts elements, and DataCopyParams counts 32-byte blocks."),
        say(
            "An output from torch.empty can hold an earlier, correct result. Elements that nobody writes may look "
            "right by luck."
        ),
    ),
    mutation_wording=Template("The length of the copy is wrong: {mistake}."),
)

TILE_LENGTH = Kind(
    "tile-length",
    "A length that decides both offsets and copies is wrong",
    lessons=(
        say(
            "Offsets use the full tile length and copies the current one; for DataCopy, both must be whole "
            "32-byte blocks."
        ),
        say(
            "A tile length that is derived from the size changes with it. Test the smallest size and one with a "
            "short last tile."
        ),
    ),
    strategies=("pad_copy",),
    mutation_wording=Template("The length is wrong: {mistake}."),
)

TAIL_ALIGNMENT = Kind(
    "tail-alignment",
    "The last, partial block is mishandled",
    warning_when="`DataCopy` drops part of a block",
    lessons=(
        say(
            "DataCopy moves whole 32-byte blocks and drops the rest without a word. Any length that can be ragged "
            "needs DataCopyPad."
        ),
        say(
            "Sizes that are powers of two never have a ragged tail. Keep an odd size, and one smaller than a "
            "block, in the tests."
        ),
    ),
    strategies=("pad_copy",),
    mutation_wording=Template("The last copy moves more than the tail: {mistake}."),
    experiment="shape",
    can_spoil=True,
)
SHORT_COPY = HazardKind(
    "short-copy",
    TAIL_ALIGNMENT,
    Template("DataCopy is asked for {asked} elements and moves {copied}: it rounds down to whole 32-byte blocks."),
    can_spoil=True,
)

CORE_SPLIT = Kind(
    "core-split",
    "The cores' ranges do not cover the data exactly once",
    lessons=RANGE_LESSONS,
    strategies=("recount_cores",),
    mutation_wording=Template("The cores' ranges do not cover the data exactly once: {mistake}."),
    experiment="blockdim",
)

VECTOR_COUNT = Kind(
    "vector-count",
    "A vector call gets the wrong number of elements",
    lessons=(
        say(
            "Vector calls count elements. Computing on padding is harmless until the padding is reduced or copied out."
        ),
        say("Test a width that is not a multiple of the block, so that padded and true lengths differ."),
    ),
    mutation_wording=Template("The number of elements to compute on is wrong: {mistake}."),
)

TILING = Kind(
    "tiling",
    "The host's tiling is wrong in another way",
    strategies=("match_constants",),
    mutation_wording=Template("The host's tiling is wrong: {mistake}."),
)

NARROW_FIELD = Kind(
    "narrow-field",
    "A value does not fit its field or variable",
    warning_when=(
        "A repeat count, block count or length does not fit its field; `Compare` drops part of a repeat; "
        "counter mode reads lane bits as its count; "
        "in a failing case, [a conversion changes a number](#lossy-conversions)"
    ),
    lessons=(
        say(
            "An instruction takes 255 repeats, and DataCopyParams has 16-bit fields. The excess is dropped "
            "without a word."
        ),
        say("Test a size beyond each limit: 255 repeats, 4095 blocks and 65535 bytes."),
    ),
    strategies=("split_repeats", "widen_integer"),
    can_spoil=True,
    is_about_extent=True,
)
TRUNCATED = HazardKind("truncated", NARROW_FIELD)
LENGTH_AS_COUNT = HazardKind(
    "length-as-count",
    NARROW_FIELD,
    Template(
        "{api} runs in counter mode with a mask made from the length {length}. That gives lane bits, which it "
        "reads as a count of {count}. Use SetVectorMask<T, MaskMode::COUNTER>."
    ),
)

OVERFLOW = Kind("overflow", "An index can exceed 32 bits")
