"""The table of AscendC's calls: the pipe that each runs on, and the roles and units of its arguments.

It has the calls that we reason about in users' source. The emulator runs many more. A test holds every form that is
listed here to the emulator's headers.
"""

from dataclasses import KW_ONLY, dataclass
from enum import Enum, auto

from ...core.pipes import Pipe

# UB is addressed in blocks of this size, and DataCopy moves only whole ones.
BLOCK_BYTES = 32
ELEMENT_BYTES = {
    "float": 4,
    "half": 2,
    "bfloat16_t": 2,
    **{f"{sign}int{8 * size}_t": size for sign in ("", "u") for size in (1, 2, 4, 8)},
}
# What the fields of one instruction can hold.
MOST_REPEATS = 255
MOST_BURSTS = 4095


class Role(Enum):
    """What an argument is for."""

    DESTINATION = auto()
    SOURCE = auto()
    WORK = auto()  # a tensor that the call may overwrite as it likes
    SCALAR = auto()  # a value of the elements' type
    MODE = auto()
    COUNT = auto()  # in elements
    INDEX = auto()  # in elements
    MASK = auto()
    REPEATS = auto()
    BURSTS = auto()  # a structure whose second field is a length, in the call's `burst_unit`
    PADDING = auto()
    OTHER = auto()  # strides, shapes and the like


class CountUnit(Enum):
    """What an integer counts."""

    ELEMENTS = auto()
    BYTES = auto()
    BLOCKS = auto()
    BYTES_PER_ELEMENT = auto()


class Family(Enum):
    """A group of calls that take their operands in the same way."""

    BINARY = auto()
    WITH_SCALAR = auto()  # a binary call whose second operand is a scalar
    UNARY = auto()
    ACCUMULATING = auto()  # it reads its destination too
    REDUCTION = auto()  # of all its elements to one
    PARTIAL_REDUCTION = auto()  # of each block or each repeat
    OTHER_VECTOR = auto()
    COPY = auto()
    SCALAR_ACCESS = auto()


Form = tuple[Role, ...]


@dataclass(frozen=True)
class Meaning:
    """What one call of the API does."""

    name: str
    family: Family
    forms: tuple[Form, ...]  # the roles of the arguments of each overload, with the usual one first
    _: KW_ONLY
    operation: str = ""  # in a formula, by its symbol or torch's name. Empty if no formula is kept for it.
    rounds: bool = False  # its result is rounded, so it loses precision in half
    sums: bool = False  # it adds many elements up
    burst_unit: CountUnit | None = None

    @property
    def pipe(self) -> Pipe | None:
        """The pipe that runs it. None for a copy, for which `copy_pipe` tells."""
        if self.family is Family.COPY:
            return None
        return Pipe.S if self.family is Family.SCALAR_ACCESS else Pipe.V

    def position_of(self, role: Role) -> int | None:
        """Returns where the argument with this role stands, in the first form that has one."""
        return next((form.index(role) for form in self.forms if role in form), None)

    @property
    def takes_scalar(self) -> bool:
        """Whether a scalar operand directly follows its tensors."""
        return self.operation != "" and Role.SCALAR in self.forms[0]


def copy_pipe(*, from_gm: bool, to_gm: bool) -> Pipe:
    """Returns the pipe that runs a copy. One within UB is a vector instruction."""
    if from_gm:
        return Pipe.MTE2
    return Pipe.MTE3 if to_gm else Pipe.V


def _by_count_or_mask(*operands: Role) -> tuple[Form, ...]:
    return (*operands, Role.COUNT), (*operands, Role.MASK, Role.REPEATS, Role.OTHER)


_ONE_SOURCE = (Role.DESTINATION, Role.SOURCE)
_TWO_SOURCES = (*_ONE_SOURCE, Role.SOURCE)
_STRIDES = (Role.OTHER, Role.OTHER, Role.OTHER)

_UNARY = _by_count_or_mask(*_ONE_SOURCE)
_BINARY = _by_count_or_mask(*_TWO_SOURCES)
_WITH_SCALAR = _by_count_or_mask(*_ONE_SOURCE, Role.SCALAR)
_HIGH_LEVEL = ((*_ONE_SOURCE, Role.COUNT), (*_ONE_SOURCE, Role.WORK, Role.COUNT))
_REDUCTION = _by_count_or_mask(*_ONE_SOURCE, Role.WORK)
_BY_BLOCK = ((*_ONE_SOURCE, Role.REPEATS, Role.MASK, *_STRIDES),)
_BY_REPEAT = ((*_ONE_SOURCE, Role.MASK, Role.REPEATS, *_STRIDES),)
_COMPARE_WITH_SCALAR = _by_count_or_mask(*_ONE_SOURCE, Role.SCALAR, Role.MODE)
_BROADCAST = ((*_ONE_SOURCE, Role.OTHER, Role.OTHER),)
_DUPLICATE = (
    (Role.DESTINATION, Role.SCALAR, Role.COUNT),
    (Role.DESTINATION, Role.SCALAR, Role.MASK, Role.REPEATS, Role.OTHER, Role.OTHER),
)
_GATHER_MASK = ((*_TWO_SOURCES, Role.OTHER, Role.COUNT, Role.OTHER, Role.OTHER),)
_DATA_COPY = ((*_ONE_SOURCE, Role.COUNT), (*_ONE_SOURCE, Role.BURSTS))
_DATA_COPY_PAD = ((*_ONE_SOURCE, Role.BURSTS), (*_ONE_SOURCE, Role.BURSTS, Role.PADDING))

_TO_WHOLE_NUMBERS = ("Ceil", "Floor", "Trunc", "Round", "Sign")
_FUNCTIONS = (
    *("Sigmoid", "Tanh", "Log", "Log2", "Log10", "Sin", "Cos", "Tan", "Asin", "Acos", "Atan", "Sinh", "Cosh"),
    *("Asinh", "Acosh", "Atanh", "Erf", "Erfc", "Frac", "Gelu", "FasterGelu", "FasterGeluV2"),
)

_TABLE = (
    Meaning("Add", Family.BINARY, _BINARY, operation="+", rounds=True),
    Meaning("Sub", Family.BINARY, _BINARY, operation="-", rounds=True),
    Meaning("Mul", Family.BINARY, _BINARY, operation="*", rounds=True),
    Meaning("Div", Family.BINARY, _BINARY, operation="/", rounds=True),
    Meaning("Max", Family.BINARY, _BINARY, operation="max"),
    Meaning("Min", Family.BINARY, _BINARY, operation="min"),
    Meaning("Adds", Family.WITH_SCALAR, _WITH_SCALAR, operation="+", rounds=True),
    Meaning("Muls", Family.WITH_SCALAR, _WITH_SCALAR, operation="*", rounds=True),
    Meaning("Maxs", Family.WITH_SCALAR, _WITH_SCALAR, operation="max"),
    Meaning("Mins", Family.WITH_SCALAR, _WITH_SCALAR, operation="min"),
    Meaning("Exp", Family.UNARY, _UNARY, operation="exp", rounds=True),
    Meaning("Ln", Family.UNARY, _UNARY, operation="log", rounds=True),
    Meaning("Sqrt", Family.UNARY, _UNARY, operation="sqrt", rounds=True),
    Meaning("Rsqrt", Family.UNARY, _UNARY, operation="rsqrt", rounds=True),
    Meaning("Reciprocal", Family.UNARY, _UNARY, operation="reciprocal", rounds=True),
    Meaning("Abs", Family.UNARY, _UNARY, operation="abs"),
    Meaning("Relu", Family.UNARY, _UNARY, operation="relu"),
    Meaning("Silu", Family.UNARY, ((*_ONE_SOURCE, Role.COUNT),), operation="silu", rounds=True),
    *(Meaning(name, Family.UNARY, _HIGH_LEVEL, operation=name.lower()) for name in _TO_WHOLE_NUMBERS),
    *(Meaning(name, Family.UNARY, _HIGH_LEVEL, operation=name.lower(), rounds=True) for name in _FUNCTIONS),
    # With its operands as a, b and the destination as d: `a * b + d` and `a * d + b`.
    Meaning("Axpy", Family.ACCUMULATING, _WITH_SCALAR, operation="multiply_add", rounds=True),
    Meaning("MulAddDst", Family.ACCUMULATING, _BINARY, operation="multiply_add", rounds=True),
    Meaning("FusedMulAdd", Family.ACCUMULATING, _BINARY, operation="scale_add", rounds=True),
    Meaning("ReduceSum", Family.REDUCTION, _REDUCTION, operation="sum", rounds=True, sums=True),
    Meaning("ReduceMax", Family.REDUCTION, _REDUCTION, operation="amax"),
    Meaning("ReduceMin", Family.REDUCTION, _REDUCTION, operation="amin"),
    Meaning("BlockReduceSum", Family.PARTIAL_REDUCTION, _BY_BLOCK, rounds=True, sums=True),
    Meaning("BlockReduceMax", Family.PARTIAL_REDUCTION, _BY_BLOCK),
    Meaning("BlockReduceMin", Family.PARTIAL_REDUCTION, _BY_BLOCK),
    Meaning("WholeReduceSum", Family.PARTIAL_REDUCTION, _BY_REPEAT, rounds=True, sums=True),
    Meaning("WholeReduceMax", Family.PARTIAL_REDUCTION, _BY_REPEAT),
    Meaning("WholeReduceMin", Family.PARTIAL_REDUCTION, _BY_REPEAT),
    Meaning("PairReduceSum", Family.OTHER_VECTOR, _BY_BLOCK, rounds=True, sums=True),
    Meaning("Sum", Family.OTHER_VECTOR, ((*_ONE_SOURCE, Role.OTHER),), rounds=True, sums=True),
    Meaning("LeakyRelu", Family.OTHER_VECTOR, _WITH_SCALAR, operation="leaky_relu", rounds=True),
    Meaning("Cast", Family.OTHER_VECTOR, _by_count_or_mask(*_ONE_SOURCE, Role.MODE), operation="cast"),
    Meaning("Duplicate", Family.OTHER_VECTOR, _DUPLICATE, operation="constant"),
    Meaning("Brcb", Family.OTHER_VECTOR, ((*_ONE_SOURCE, Role.REPEATS, Role.OTHER),)),
    Meaning("Gather", Family.OTHER_VECTOR, _by_count_or_mask(*_TWO_SOURCES, Role.OTHER)),
    Meaning("GatherMask", Family.OTHER_VECTOR, _GATHER_MASK),
    Meaning("Compare", Family.OTHER_VECTOR, _by_count_or_mask(*_TWO_SOURCES, Role.MODE)),
    Meaning("Compares", Family.OTHER_VECTOR, _COMPARE_WITH_SCALAR),
    Meaning("CompareScalar", Family.OTHER_VECTOR, _COMPARE_WITH_SCALAR),
    Meaning("Select", Family.OTHER_VECTOR, _by_count_or_mask(*_TWO_SOURCES, Role.SOURCE, Role.MODE)),
    Meaning("Copy", Family.OTHER_VECTOR, ((*_ONE_SOURCE, Role.MASK, Role.REPEATS, Role.OTHER),)),
    Meaning("And", Family.OTHER_VECTOR, _BINARY),
    Meaning("Or", Family.OTHER_VECTOR, _BINARY),
    Meaning("Not", Family.OTHER_VECTOR, _UNARY),
    Meaning("Power", Family.OTHER_VECTOR, ((*_TWO_SOURCES, Role.COUNT),)),
    Meaning("Transpose", Family.OTHER_VECTOR, (_ONE_SOURCE,)),
    Meaning("Broadcast", Family.OTHER_VECTOR, _BROADCAST),
    Meaning("BroadCast", Family.OTHER_VECTOR, _BROADCAST),
    Meaning("Sort", Family.OTHER_VECTOR, ((*_TWO_SOURCES, Role.WORK, Role.REPEATS),)),
    Meaning("Sort32", Family.OTHER_VECTOR, ((*_TWO_SOURCES, Role.REPEATS),)),
    Meaning("Extract", Family.OTHER_VECTOR, ((Role.DESTINATION, *_ONE_SOURCE, Role.REPEATS),)),
    Meaning("SoftMax", Family.OTHER_VECTOR, ((*_ONE_SOURCE, Role.OTHER), (*_ONE_SOURCE, Role.WORK, Role.OTHER))),
    Meaning("DataCopy", Family.COPY, _DATA_COPY, burst_unit=CountUnit.BLOCKS),
    Meaning("DataCopyPad", Family.COPY, _DATA_COPY_PAD, burst_unit=CountUnit.BYTES),
    Meaning("GetValue", Family.SCALAR_ACCESS, ((Role.INDEX,),)),
    Meaning("SetValue", Family.SCALAR_ACCESS, ((Role.INDEX, Role.SCALAR),)),
)
CALLS = {meaning.name: meaning for meaning in _TABLE}


def names_in(family: Family) -> tuple[str, ...]:
    """Returns the names of a family's calls, in the table's order."""
    return tuple(name for name, meaning in CALLS.items() if meaning.family is family)
