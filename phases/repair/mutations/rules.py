"""The table of mutations: each rule is a mistake that people make, in the tier of how often they make it.

To add one, give it a row here, yield it from the module that looks at that part of the source, and give it a row in
the test of this table.
"""

from enum import Enum, IntEnum


class Tier(IntEnum):
    """How seldom a mistake is made. The value is a mutation's `rarity` before its place is taken into account."""

    # The rule applies only where the source or the run shows its very sign, which puts it two tiers ahead.
    TELLTALE = 0
    # One name, call or mode stands for another of its kind.
    VERY_COMMON = 20
    # An operator or a number is confused, a term is too many, or a statement is out of place.
    COMMON = 30
    # One term or step is missing. There are many ways to add one, so each is less likely.
    OCCASIONAL = 40
    # Work is taken away, or a step with two operands is added. That often changes a failure without being right.
    UNCOMMON = 50
    # Several tokens are missing.
    RARE = 60
    # The edit combines variables freely, and one of so many can pass by chance.
    REMOTE = 70


class MutationRule(Enum):
    """A mistake, with an example: what was written, and then what the mutation makes of it.

    Within a tier, the likelier rule stands first.
    """

    WRONG_OBJECT_SET_UP = Tier.TELLTALE, "InitBuffer(a, n) twice -> InitBuffer(b, n)"
    EXTRA_SIZEOF = Tier.TELLTALE, "n * sizeof(T) -> n"
    TOO_FEW_BYTES_PER_ELEMENT = Tier.TELLTALE, "ub / 12 -> ub / 14, where the buffers exceed UB"
    MISSING_SIZEOF = Tier.TELLTALE, "n -> n * sizeof(T), where bytes are wanted"
    MISSING_FLAG = Tier.TELLTALE, "a SetFlag or WaitFlag, where the run lacks one"
    MISSING_ATOMIC_START = Tier.TELLTALE, "SetAtomicAdd, before a SetAtomicNone"
    MISSING_CROSS_CORE_FLAG = Tier.TELLTALE, "a CrossCoreSetFlag or CrossCoreWaitFlag, where cores hang or race"
    INEXACT_STORE = Tier.TELLTALE, "DataCopy -> DataCopyPad of a mutated length, whose rarity is added"

    ROUNDS_DOWN = Tier.VERY_COMMON, "n / k -> (n + k - 1) / k"
    SWAPPED_ARGUMENTS = Tier.VERY_COMMON, "f(a, b) -> f(b, a)"
    WRONG_VARIABLE = Tier.VERY_COMMON, "a -> b"
    WRONG_OBJECT = Tier.VERY_COMMON, "a.EnQue(x) -> b.EnQue(x)"
    WRONG_EVENT = Tier.VERY_COMMON, "SetFlag<MTE2_V> -> SetFlag<V_MTE3>"
    NOT_THE_REFERENCES_NUMBER = Tier.VERY_COMMON, "0.5f -> a number that the reference computes with"
    ROUNDS_UP = Tier.VERY_COMMON, "(n + k - 1) / k -> n / k"
    REMAINDER_FOR_REST = Tier.VERY_COMMON, "n % k -> n - k * count"
    WRONG_ATOMIC_MODE = Tier.VERY_COMMON, "SetAtomicAdd before a store, or SetAtomicNone after it"
    WRONG_CALL = Tier.VERY_COMMON, "Add -> Sub"
    WRONG_MODE = Tier.VERY_COMMON, "CAST_FLOOR -> CAST_RINT"
    WRONG_PIPE = Tier.VERY_COMMON, "CrossCoreSetFlag<2, PIPE_V> -> CrossCoreSetFlag<2, PIPE_MTE3>"
    MISSING_OPTION = Tier.VERY_COMMON, "mm.GetTensorC(c) -> mm.GetTensorC(c, 0, true)"
    MISSING_FIELD = Tier.VERY_COMMON, "params.cmatrixInitVal = first, where the field keeps its default"
    MISSING_TAIL = Tier.VERY_COMMON, "mm.SetTail(rows) -> mm.SetTail(rows, what is left of N), or the whole call"
    EXTRA_ALIGNMENT = Tier.VERY_COMMON, "(n + 7) / 8 * 8 -> n"
    EXTRA_SIGN = Tier.VERY_COMMON, "-x -> x"
    WRONG_SIZEOF = Tier.VERY_COMMON, "sizeof(half) -> sizeof(float)"
    EMPTY_REMAINDER = Tier.VERY_COMMON, "n % k -> n % k == 0 ? k : n % k"

    EXTRA_TERM = Tier.COMMON, "a + b -> a"
    MISSING_EPSILON = Tier.COMMON, "x -> x + a small number of the reference, where the output has NaN or Inf"
    MISSING_SYNC_ALL = Tier.COMMON, "SyncAll, where cores race"
    STORE_NOT_ATOMIC = Tier.COMMON, "SetAtomicAdd and SetAtomicNone around a store, where cores race"
    CONFUSED_OPERATOR = Tier.COMMON, "a + b -> a - b, or a < b -> a <= b"
    MISSING_CAST = Tier.COMMON, "Cast(a, b)"
    STATEMENT_TOO_EARLY = Tier.COMMON, "a; b; -> b; a;"
    STATEMENT_TOO_LATE = Tier.COMMON, "a; b; c; -> c; a; b;"
    WRONG_CORE_QUERY = Tier.COMMON, "GetBlockNum() -> GetBlockIdx()"
    MISSING_ZEROING = Tier.COMMON, "Duplicate(a, 0.0f)"
    MISSING_ASSIGNMENT = Tier.COMMON, "member = value, where the member is read and never set"
    WRONG_CONDITION = Tier.COMMON, "true -> step == 0, or first -> !first"
    EXTRA_DIVISION = Tier.COMMON, "(n + 1) / 2 -> n"
    WRONG_OPERATOR = Tier.COMMON, "a + b -> a * b, or a < b -> a == b"
    NEARBY_INTEGER = Tier.COMMON, "3 -> 4, 2, 6 or 1"

    SWAPPED_OPERANDS = Tier.OCCASIONAL, "a - b -> b - a, or c ? a : b -> c ? b : a"
    MISSING_FACTOR = Tier.OCCASIONAL, "a -> a * b"
    WRONG_ASSIGNMENT = Tier.OCCASIONAL, "a = b -> a += b"
    LITERAL_FOR_VARIABLE = Tier.OCCASIONAL, "0 -> a, or 0.5f -> a"
    MISSING_GUARD = Tier.OCCASIONAL, "x -> max(x, bound), where the output has NaN or Inf"
    PART_OF_AN_EXPRESSION = Tier.OCCASIONAL, "a -> a * b, as it is written elsewhere in the function"
    WRONG_HELPER_RESULT = Tier.OCCASIONAL, "a / b -> Fractals(c), as it is called elsewhere in the function"
    NEARBY_REAL = Tier.OCCASIONAL, "0.5f -> 1.0f, 0.25f or 2.0f"
    MISSING_RECIPROCAL = Tier.OCCASIONAL, "x -> 1.0f / x, or x -> x / n"
    MISSING_TERM = Tier.OCCASIONAL, "a -> a + b"
    BYTES_FOR_ELEMENTS = Tier.OCCASIONAL, "n -> n / sizeof(T)"
    MISSING_EXTREME_FILL = Tier.OCCASIONAL, "Duplicate(a, -3.4e38f), to start a maximum"
    MISSING_UNARY_STEP = Tier.OCCASIONAL, "Exp(a, b)"
    MISSING_SIGN = Tier.OCCASIONAL, "x -> -x"
    MISSING_GM_INDEX = Tier.OCCASIONAL, "xGm -> xGm[a]"
    EXTRA_INDEX = Tier.OCCASIONAL, "x[a] -> x"
    OPPOSITE_SELECTION = Tier.OCCASIONAL, "LT and Select(a, b) -> GE and Select(b, a), which differ for NaN"
    OFF_BY_ONE = Tier.OCCASIONAL, "a -> a + 1"
    MISSING_PRODUCT = Tier.OCCASIONAL, "a -> a + b * c, where b * c is written elsewhere in the function"

    EXTRA_CALL = Tier.UNCOMMON, "min(a, b) -> a"
    MISSING_REAL_TERM = Tier.UNCOMMON, "x -> x + y, or x * y"
    EXTRA_STATEMENT = Tier.UNCOMMON, "a; -> nothing"
    MISSING_SCALAR_STEP = Tier.UNCOMMON, "Muls(a, b, x)"
    MISSING_BINARY_STEP = Tier.UNCOMMON, "Add(a, b, c)"
    MISSING_FILL = Tier.UNCOMMON, "Duplicate(a, x)"
    MISSING_REDUCTION = Tier.UNCOMMON, "ReduceSum(a, b, c)"
    MISSING_TINY_GUARD = Tier.UNCOMMON, "x -> max(x, 1e-30f), where the output has NaN or Inf"
    MISSING_DIVISOR = Tier.UNCOMMON, "a -> a / b"
    MISSING_SUBTRACTION = Tier.UNCOMMON, "a -> a - b"
    STATEMENT_WRONGLY_INSIDE = Tier.UNCOMMON, "for (...) { a; } -> a; for (...) {}"

    STATEMENT_WRONGLY_OUTSIDE = Tier.RARE, "a; for (...) {} -> for (...) { a; }"
    ROUND_INTEGER = Tier.RARE, "3 -> 0, 1, 12, or the elements of a block or a repeat"
    VARIABLE_FOR_LITERAL = Tier.RARE, "a -> 0 or 1"
    MISSING_COMPLEMENT = Tier.RARE, "x -> y - x"
    MISSING_CORE_OFFSET = Tier.RARE, "a -> a + GetBlockIdx() * b"
    MISSING_OUTER_FACTOR = Tier.RARE, "a + b -> (a + b) * c, or a -> a * 2"
    WRONG_PRODUCT = Tier.RARE, "a -> b * c, as it is written elsewhere in the function"
    MISSING_ALIGNMENT = Tier.RARE, "n -> (n + 7) / 8 * 8"
    MISSING_ROOT = Tier.RARE, "x -> sqrt(x)"
    ELEMENTS_FOR_BYTES = Tier.RARE, "n -> n * sizeof(T), in any offset or length"
    UNEVEN_SPLIT = Tier.RARE, "core * share -> core * share + min(core, few)"
    WHOLE_FOR_LAST_PIECE = Tier.RARE, "length -> total - length * (count - 1)"
    SIZE_FOR_VARIABLE = Tier.RARE, "64 -> a"
    MISSING_ALIGNMENT_DOWN = Tier.RARE, "n -> n / 8 * 8"
    MISSING_CLAMP = Tier.RARE, "a -> a < b ? a : b"

    MISSING_MODULO = Tier.REMOTE, "a -> a % b"
    MISSING_CEILING_DIVISION = Tier.REMOTE, "n -> (n + k - 1) / k"
    MISSING_UB_INDEX = Tier.REMOTE, "x -> x[a]"
    MISSING_PART_OF_A_PRODUCT = Tier.REMOTE, "a * b -> (a + c) * b, or a * c * b"
    MISSING_NEW_PRODUCT = Tier.REMOTE, "a -> a + b * c, in an offset"
    UNEVEN_SHARES = Tier.REMOTE, "core * share -> core * share + few * (longer - share)"
    MISSING_TAIL_CLAMP = Tier.REMOTE, "length -> total - done < length ? total - done : length"

    def __init__(self, tier: Tier, example: str) -> None:
        self.tier, self.example = tier, example
        self.row = len(type(self).__members__)


# These are proposed only where the run has shown the need, so the suspicion of their line adds nothing.
CALLED_FOR = frozenset(
    {
        MutationRule.TOO_FEW_BYTES_PER_ELEMENT,
        MutationRule.INEXACT_STORE,
        MutationRule.MISSING_FLAG,
        MutationRule.MISSING_CROSS_CORE_FLAG,
        MutationRule.MISSING_SYNC_ALL,
        MutationRule.MISSING_ATOMIC_START,
        MutationRule.WRONG_ATOMIC_MODE,
        MutationRule.STORE_NOT_ATOMIC,
    }
)
