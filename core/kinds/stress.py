"""Stress: calls on which an operator is wrong, and weaknesses of its tests.

Such a kind names what the failing calls have in common. Its cause in the source is for `debug` to find. `stress` also
reports `hang`, `non-contiguous` and `accumulation`, which other families define.
"""

from ..messages import say
from .kind import Kind

_SIZE_LESSONS = (
    say("A kernel takes other paths at the edges of a block, a repeat, a tile and a core's share."),
    say("Test one element, no element, and each of those sizes with one more and one less."),
)
_VALUE_LESSONS = (
    say("Random values near zero reach neither the edges of a formula's domain nor the limits of a type."),
    say("Put zeros, both signs, large and tiny values, infinities and NaN into the tests' inputs."),
)
_TYPE_LESSONS = (
    say("A kernel sees only bytes. Check each input's type on the host, and refuse those that it does not handle."),
    say("Assert on the result's type as well as on its values."),
)
_ARGUMENT_LESSONS = (
    say("Defaults, zeros, ones and equal arguments hide an argument that is swapped or ignored."),
    say("Give each argument a value of its own that changes the result by far more than the tolerance."),
)
_GRADIENT_LESSONS = (
    say("A backward formula takes either the forward call's input or its output. Save the one that it needs."),
    say("Test the gradients too, with an incoming gradient that is not all ones."),
)
_MIXED_PRECISION_LESSONS = (
    say("Training in mixed precision relies on autocast's types, and on infinite gradients staying infinite."),
    say("Test under autocast, and check that GradScaler skips a step after an overflow."),
)
_COVERAGE_LESSONS = (
    say("A test says nothing about a path that it never takes."),
    say("Add a ragged size, and one that gives every core several tiles."),
)
_COMPARISON_LESSONS = (
    say("Compare every element with torch.testing.assert_close, which also refuses NaN."),
    say("Choose a tolerance that allows the output's type one rounding, and little more."),
)

# The calls that the others are variations of.
WRONG_RESULT = Kind("wrong-result", "A sample call fails as it is")
OTHER_VALUES = Kind("other-values", "A call fails on other values of the test's range", lessons=_VALUE_LESSONS)

# Shapes, strides and cores.
SIZE = Kind("size", "A call fails at some sizes", lessons=_SIZE_LESSONS)
RAGGED_SIZE = Kind("ragged-size", "A call fails where its rows are not whole blocks", lessons=_SIZE_LESSONS)
EXACT_MULTIPLE = Kind(
    "exact-multiple", "A call fails at one size, and passes with one more or one less", lessons=_SIZE_LESSONS
)
SINGLE_ELEMENT = Kind("single-element", "A call fails on a single element", lessons=_SIZE_LESSONS)
EMPTY_INPUT = Kind("empty-input", "A call fails on an empty input", lessons=_SIZE_LESSONS)
SIZE_LIMIT = Kind("size-limit", "A call fails at every size beyond a limit", lessons=_SIZE_LESSONS)
IMPRECISE = Kind(
    "imprecise",
    "A call narrowly misses the tolerance at some size",
    lessons=(
        say("Rounding errors grow with the length of a sum, and more elements give them more chances to show."),
        say("Test with the longest rows that the operator will meet."),
    ),
)
CORE_COUNT = Kind(
    "core-count",
    "A call fails on a chip with another number of cores",
    lessons=(
        say("The models of one chip differ in their cores. Ask the platform for the count, and use it throughout."),
        say("Run the tests with more than one --soc."),
    ),
)
STORAGE_OFFSET = Kind(
    "storage-offset",
    "A call fails on an input that does not start where its storage does",
    lessons=(
        say("A contiguous tensor may still start inside its storage. Pass data_ptr(), and not the storage's address."),
        say("Keep a slice such as x[1:] in the tests."),
    ),
)
BROADCAST = Kind(
    "broadcast",
    "Inputs of different shapes are neither broadcast nor refused",
    lessons=(
        say("A kernel reads as many elements as it is told to. Expand the inputs on the host, or check their shapes."),
        say("Keep an input with an axis of 1 in the tests."),
    ),
)
RACE = Kind(
    "race",
    "The same call passes in some runs and fails in others",
    lessons=(
        say("A missing wait shows only when the timing is unlucky, and mostly once a buffer is used again."),
        say("Run the tests several times, at a size that gives every core several tiles."),
    ),
)

# Values.
ZERO = Kind("zero", "A call fails on zeros", lessons=_VALUE_LESSONS)
OTHER_SIGN = Kind("other-sign", "A call fails on values of the sign that the test lacks", lessons=_VALUE_LESSONS)
DEGENERATE_INPUT = Kind(
    "degenerate-input", "A call fails once an input that the test keeps constant varies", lessons=_ARGUMENT_LESSONS
)
DOMAIN_EDGE = Kind("domain-edge", "A call fails at an edge of the domain, or at a threshold", lessons=_VALUE_LESSONS)
LARGE_VALUE = Kind("large-value", "A call fails on large values", lessons=_VALUE_LESSONS)
SMALL_VALUE = Kind("small-value", "A call fails on values near zero", lessons=_VALUE_LESSONS)
EXTREME_VALUE = Kind("extreme-value", "A call fails on the largest values of a type", lessons=_VALUE_LESSONS)
INFINITY = Kind("infinity", "A call fails on an infinity", lessons=_VALUE_LESSONS)
NAN = Kind("nan", "A call fails on NaN", lessons=_VALUE_LESSONS)
SIGNED_ZERO = Kind("signed-zero", "A zero of the result has the other sign", lessons=_VALUE_LESSONS)
SUBNORMAL = Kind("subnormal", "Subnormal numbers are flushed or miscomputed", lessons=_VALUE_LESSONS)
INTEGER_WRAPAROUND = Kind("integer-wraparound", "A call fails at the ends of an integer type", lessons=_VALUE_LESSONS)

# Types.
WRONG_FOR_TYPE = Kind("wrong-for-type", "A type is neither computed nor refused", lessons=_TYPE_LESSONS)
RESULT_TYPE = Kind("result-type", "The result's type is not PyTorch's", lessons=_TYPE_LESSONS)
TYPE_PROMOTION = Kind("type-promotion", "Two types are not promoted as PyTorch does", lessons=_TYPE_LESSONS)
INTEGER_RESULT = Kind("integer-result", "The result is an integer where PyTorch's is a real", lessons=_TYPE_LESSONS)
FLOAT64_NARROWED = Kind("float64-narrowed", "float64 is held or computed in float32", lessons=_TYPE_LESSONS)
INT64_NARROWED = Kind("int64-narrowed", "int64 is held in fewer bits", lessons=_TYPE_LESSONS)
HALF_ARITHMETIC = Kind(
    "half-arithmetic",
    "Steps in half precision cost several ULP, within the tolerance",
    lessons=(
        say("Each step in half precision rounds again. Cast up once, compute in float32, and cast back once."),
        say("A loose tolerance hides these errors, and a network adds them up."),
    ),
)
AUTOCAST_TYPE = Kind("autocast-type", "The type under autocast is not PyTorch's", lessons=_MIXED_PRECISION_LESSONS)
MISSED_OVERFLOW = Kind(
    "missed-overflow", "GradScaler takes a step with a gradient that overflowed", lessons=_MIXED_PRECISION_LESSONS
)

# Arguments and gradients.
OTHER_SCALARS = Kind("other-scalars", "A call fails with other scalar arguments", lessons=_ARGUMENT_LESSONS)
SWAPPED_OPERANDS = Kind("swapped-operands", "One tensor is used in place of another", lessons=_ARGUMENT_LESSONS)
SWAPPED_PARAMETERS = Kind("swapped-parameters", "One scalar is used in place of another", lessons=_ARGUMENT_LESSONS)
IGNORED_PARAMETER = Kind("ignored-parameter", "A scalar argument is ignored", lessons=_ARGUMENT_LESSONS)
PARAMETER_AT_ZERO = Kind("parameter-at-zero", "A scalar or a bound is left at zero", lessons=_ARGUMENT_LESSONS)
GRADIENT = Kind("gradient", "A gradient is wrong", lessons=_GRADIENT_LESSONS)
BACKWARD_ARGUMENT = Kind(
    "backward-argument", "A backward pass confuses the forward call's input and output", lessons=_GRADIENT_LESSONS
)

# The user's tests.
DEGENERATE_TEST = Kind("degenerate-test", "The tests' inputs hide a step of the kernel", lessons=_ARGUMENT_LESSONS)
LINES_NEVER_RUN = Kind("lines-never-run", "No test runs some lines of the kernel", lessons=_COVERAGE_LESSONS)
TAIL_NEVER_RUN = Kind("tail-never-run", "No test has a tail", lessons=_COVERAGE_LESSONS)
ONE_CORE_ONLY = Kind("one-core-only", "Every test runs on one core", lessons=_COVERAGE_LESSONS)
ONE_TILE_ONLY = Kind("one-tile-only", "No test gives a core a second tile", lessons=_COVERAGE_LESSONS)
ACCEPTS_NAN = Kind("accepts-nan", "A test passes with NaN in the output", lessons=_COMPARISON_LESSONS)
ACCEPTS_WRONG_ELEMENT = Kind(
    "accepts-wrong-element", "A test passes with one wrong element in the output", lessons=_COMPARISON_LESSONS
)
TOLERANCE_BELOW_ULP = Kind(
    "tolerance-below-ulp", "A test's tolerance refuses a correctly rounded result", lessons=_COMPARISON_LESSONS
)
CPU_FALLBACK = Kind(
    "cpu-fallback",
    "A result comes from the host or the CPU, and not from a kernel",
    lessons=(
        say("A fallback gives the reference's own result, so a comparison with the CPU cannot fail."),
        say("Test with the types and sizes for which a kernel is launched."),
    ),
)
