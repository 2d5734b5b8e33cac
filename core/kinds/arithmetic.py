"""Arithmetic: precision, domains and the formula."""

from ..messages import Template, say
from .kind import HazardKind, Kind

_ROUNDING_LESSONS = (
    say(
        "An error made early is magnified by every later subtraction of nearly equal values, and a long sum "
        "makes one at each step."
    ),
    say("Test with a large mean and with long rows: values near zero and short sums hide rounding."),
)
_DOMAIN_LESSONS = (
    say("Guard the domain before Div, Ln, Sqrt and Exp: subtract the maximum, add an epsilon, or clamp."),
    say("Multiplying by zero does not remove NaN or Inf. Mask with Select."),
)

NO_UPCAST = Kind(
    "no-upcast",
    "A step in half precision needs float32",
    lessons=(
        say(
            "Every float16 step rounds to 11 bits and overflows at 65504. Cast up once, compute in float32, and "
            "cast back once."
        ),
        say(
            "A float32 test says nothing about float16. Test both, with values large and small enough to strain "
            "the format."
        ),
    ),
    strategies=("call_options", "upcast"),
)

ROUNDING = Kind(
    "rounding",
    "One step's rounding exceeds the tolerance",
    lessons=_ROUNDING_LESSONS,
)

APPROXIMATION = Kind(
    "approximation",
    "An instruction is only an estimate",
    lessons=(
        say("Reciprocal and Rsqrt are estimates that miss even a float16 tolerance. Div and Sqrt are accurate."),
        say("A CPU reference cannot show this: the formula is right and the instruction is not exact."),
    ),
    strategies=("call_options", "exact_division"),
)

ACCUMULATION = Kind(
    "accumulation",
    "A running value is rounded at every step",
    lessons=_ROUNDING_LESSONS,
)

CANCELLATION = Kind(
    "cancellation",
    "Nearly equal values are subtracted",
    lessons=_ROUNDING_LESSONS,
)

NON_FINITE = Kind(
    "non-finite",
    "A step makes NaN or Inf",
    lessons=_DOMAIN_LESSONS,
    is_symptom=True,
)
NON_FINITE_RESULT = HazardKind("non-finite", NON_FINITE)

DOMAIN = Kind(
    "domain",
    "A value can leave the domain of a division, root, logarithm or exponential",
    lessons=_DOMAIN_LESSONS,
    strategies=("subtract_maximum",),
    mutation_wording=Template("A value leaves its domain: {mistake}."),
)

TYPE_MISMATCH = Kind(
    "type-mismatch",
    "A tensor or an index is read as another type",
    error_when="In a failing case, a float32 tensor is taken for a 16-bit real one, or the reverse",
    warning_when="The same between float16 and bfloat16, or int32 and int64",
    lessons=(
        say("A launch passes addresses and no types. Check each tensor's type in the host, or convert it."),
        say("ReinterpretCast keeps the bits, and Cast and static_cast keep the value."),
    ),
    strategies=("reinterpret_index",),
    can_spoil=True,
)

FORMULA = Kind("formula", "The kernel's formula differs from the design's or the test's")

LOGIC = Kind(
    "logic",
    "A step computes the wrong thing",
    strategies=("add_brackets",),
    mutation_wording=Template("This step is wrong: {mistake}."),
)

MISSING_STEP = Kind(
    "missing-step",
    "A step is missing",
    mutation_wording=Template("A step is missing: {mistake}."),
)

WRONG_STEP = Kind("wrong-step", "The step is the first whose value is wrong, or the last one before the output")
