"""What to take away from each kind of fault."""

_RANGES = (
    "Each core's start is the sum of the lengths before it. With uneven shares, "
    "that is not its index times its own share.",
    "Test sizes that do not divide evenly among the cores, and exact multiples too: "
    "one has a short last share, the other none.",
)
_TAILS = (
    "DataCopy moves whole 32-byte blocks and drops the rest without a word. "
    "Any length that can be ragged needs DataCopyPad.",
    "Sizes that are powers of two never have a ragged tail. Keep an odd size, and one smaller than a block, "
    "in the tests.",
)
_BOUNDS = (
    "Nothing on the device checks an access against its tensor or buffer: an overrun lands silently in the neighbour.",
    "Derive a buffer's size, its copies' lengths and its vector counts from one variable, "
    "so that they cannot drift apart.",
)
_PROTOCOL = (
    "Every AllocTensor needs its FreeTensor, every EnQue its DeQue and every SetFlag its WaitFlag, on every path.",
    "A protocol mistake often needs several tiles per core to show. Test a size with more tiles than buffers.",
)
_GARBAGE = (
    "UB and torch.empty hold whatever was there before, often zeros or an earlier right answer. Fill what you read.",
    "Padding is harmless until it is reduced or copied out. Test a length that is not a multiple of the block.",
)
_ROUNDING = (
    "An error made early is magnified by every later subtraction of nearly equal values, and a long sum makes one "
    "at each step.",
    "Test with a large mean and with long rows: values near zero and short sums hide rounding.",
)
_DOMAIN = (
    "Guard the domain before Div, Ln, Sqrt and Exp: subtract the maximum, add an epsilon, or clamp.",
    "Multiplying by zero does not remove NaN or Inf. Mask with Select.",
)
_FORM = (
    "A kernel sees only an address. The output's shape and type are whatever the host allocates.",
    "Assert on the shape too: a subtraction broadcasts [n] against [n, 1] without a word.",
)
_LESSONS = {
    "no-upcast": (
        "Every float16 step rounds to 11 bits and overflows at 65504. Cast up once, compute in float32, "
        "and cast back once.",
        "A float32 test says nothing about float16. Test both, "
        "with values large and small enough to strain the format.",
    ),
    "gm-offset": (
        "A GlobalTensor's index counts elements. A tile starts at its number times the full tile length, "
        "after its core's start.",
        "Constant input hides every addressing mistake, and so does a single tile. "
        "Test varied values over several tiles and cores.",
    ),
    "tail-alignment": _TAILS,
    "tile-length": (
        "Offsets use the full tile length and copies the current one; for DataCopy, both must be whole 32-byte blocks.",
        "A tile length that is derived from the size changes with it. "
        "Test the smallest size and one with a short last tile.",
    ),
    "copy-length": (
        "DataCopyPad counts bytes, DataCopy counts elements, and DataCopyParams counts 32-byte blocks.",
        "An output from torch.empty can hold an earlier, correct result. "
        "Elements that nobody writes may look right by luck.",
    ),
    "core-split": _RANGES,
    "core-overlap": _RANGES,
    "missing-sync": (
        "The compiler never orders MTE2, V and MTE3 among themselves. Data needs an event going forward, "
        "and a reused buffer one going back.",
        "PIPE_ALL and DumpTensor both hide a race. Use them to find it, then add the one event that is missing.",
    ),
    "vector-count": (
        "Vector calls count elements. Computing on padding is harmless until the padding is reduced or copied out.",
        "Test a width that is not a multiple of the block, so that padded and true lengths differ.",
    ),
    "ub-budget": (
        "The host's bytes per element must count every buffer, times its number of copies, "
        "including those for float32 casts.",
        "InitBuffer does not check the capacity, and a small input never reaches the end of UB. "
        "Test a size that fills a tile.",
    ),
    "non-contiguous": (
        "A kernel receives an address and no strides. Call .contiguous() on every input before the launch.",
        "Keep a transposed and a sliced input in the tests.",
    ),
    "cache-line": (
        "GetValue and SetValue on GM go through a cache of 64-byte lines that is private to the core and that copies "
        "bypass.",
        "Split scalar work among cores at multiples of 64 bytes, or gather the results in UB and store them with "
        "DataCopyPad.",
    ),
    "uninitialised": _GARBAGE,
    "never-written": _GARBAGE,
    "non-finite": _DOMAIN,
    "domain": _DOMAIN,
    "approximation": (
        "Reciprocal and Rsqrt are estimates that miss even a float16 tolerance. Div and Sqrt are accurate.",
        "A CPU reference cannot show this: the formula is right and the instruction is not exact.",
    ),
    **dict.fromkeys(("rounding", "cancellation", "accumulation"), _ROUNDING),
    "narrow-field": (
        "An instruction takes 255 repeats, and DataCopyParams has 16-bit fields. The excess is dropped without a word.",
        "Test a size beyond each limit: 255 repeats, 4095 blocks and 65535 bytes.",
    ),
    "reduce-clobber": (
        "A reduction's result lands on the first elements of its destination. Give it a buffer of its own.",
        "When only the first element of each row is wrong, look for a scalar result that was stored over it.",
    ),
    "launch-arguments": (
        "Nothing checks a launch's arguments against the kernel's parameters. Keep both lists in one order.",
        "Give each scalar a different value in the tests, so that two cannot be swapped unseen.",
    ),
    "tiling-key": (
        "The build makes a kernel for each number written in a TILING_KEY_IS. An `else` or a named constant gets none.",
        "Test one case for every key that the tiling function can set.",
    ),
    "binding-arguments": (
        "EXEC_NPU_CMD calls without a prototype. Pass every attribute, a Float as a double and an Int as an int64_t.",
        "Test with attributes that change the result by far more than the tolerance, and with negative ones.",
    ),
    "task-queue": (
        "torch_npu starts its operators later, from another thread. Launch from a handler that captures by value.",
        "ASCEND_LAUNCH_BLOCKING=1 turns that queue off. A fault that it hides is likely in the host's launch.",
    ),
    "atomic-mode": (
        "Stores that several cores make to one place need the atomic mode, and an output that starts out as zeros.",
        "The atomic mode stays on until SetAtomicNone. Turn it on and off around the one store that needs it.",
    ),
    "dispatch": (
        "A branch under a macro that nothing defines compiles to nothing, without a warning. Give it an #else #error.",
        "Test every type and every branch of the dispatch: an output that nobody writes may hold an earlier answer.",
    ),
    **dict.fromkeys(("output-shape", "output-type"), _FORM),
    "ub-bounds": _BOUNDS,
    "gm-bounds": _BOUNDS,
    "hang": _PROTOCOL,
    "queue-protocol": _PROTOCOL,
}
_GENERAL = (
    "Find the first wrong element and the first step that departs before changing any code: "
    "later errors only follow from them.",
    "Test with values that all differ, and with more than one size. Equal values hide a swapped or repeated operand.",
)


def lessons_for(kinds: list[str]) -> list[str]:
    return list(dict.fromkeys(lesson for kind in kinds for lesson in _LESSONS.get(kind, _GENERAL)))
