"""How wrong an output is, where, and in what way."""

from dataclasses import dataclass, field
from typing import Literal

from .case import TensorInfo
from .finding import Location
from .messages import Message
from .signature import Mark

ValueKind = Literal[
    "never-written",
    "unchanged",
    "zero",
    "negated",
    "saturated",
    "narrowed",
    "transposed",
    "shifted",
    "repeated",
    "misplaced",
    "scaled",
    "offset",
    "constant",
]


@dataclass
class FirstError:
    """The first wrong element, and the store that it belongs to."""

    index: int
    coord: tuple[int, ...]
    actual: float
    expected: float
    # The store that covers the element or, if none does, the nearest before it. None without a tiling.
    core: int | None = None
    on_cube: bool = field(default=False, kw_only=True)  # that core is a cube core beside vector cores
    tile: int | None = None
    gm_offset: int | None = None  # where that store starts, in elements
    bytes: int | None = None
    written: bool | None = None
    store: Location | None = None
    placed_by: Literal["trace", "source", "options"] | None = None


@dataclass(frozen=True)
class Affected:
    """Those of the elements, rows, columns, tiles or cores that hold an error."""

    count: int
    total: int
    ranges: list[tuple[int, int]]  # the first few, with both ends included


@dataclass(frozen=True)
class ErrorMap:
    """The share of wrong elements in each cell. A cell is `rows` by `columns`; with no rows, the output is flat."""

    cells: list[list[float]]
    rows: int | None
    columns: int


@dataclass(frozen=True)
class ErrorSpread:
    """Where the wrong elements lie. A run is a range of consecutive wrong elements."""

    runs: int
    longest_run: int
    elements: Affected
    rows: Affected | None
    columns: Affected | None
    tiles: Affected | None  # counted over all cores; its ranges are of the tiles' numbers within a core
    cores: Affected | None
    map: ErrorMap


@dataclass(frozen=True)
class BlockSpread:
    """Where the wrong elements of a product lie by base block, of at most `rows` by `columns`, and by fractal."""

    rows: int
    columns: int
    blocks: Affected  # in the order in which they are stored
    only_short: bool  # no block of the full size has an error
    fractals: list[list[float]]  # the share of wrong elements at each fractal's place, over all blocks
    fractal_rows: Affected  # within a fractal
    fractal_columns: Affected


@dataclass(frozen=True)
class WrongValues:
    """What the wrong values have in common."""

    kind: ValueKind
    message: Message
    amount: float | None = None  # the shift, the factor, the offset or the limit


@dataclass(frozen=True)
class ErrorFigures:
    """The errors of the elements that are finite on both sides, as in `Statistics`."""

    max_abs_err: float
    mean_abs_err: float
    max_rel_err: float
    mean_rel_err: float
    non_finite: int  # the other elements, but for those that are the same on both sides


@dataclass(frozen=True)
class ComparedOutput:
    """The worst comparison that a test made of one output, for one set of shapes."""

    output: str | None  # None unless the operator has several
    inputs: tuple[TensorInfo, ...]
    dtype: str
    elements: int
    mismatches: int
    errors: ErrorFigures


@dataclass
class Statistics:
    """The comparison of one output with its expected values.

    The error figures cover the elements that are finite on both sides; the others are counted.
    """

    output: str | None
    shape: tuple[int, ...]
    dtype: str
    expected_dtype: str
    elements: int
    mismatches: int
    max_abs_err: float
    mean_abs_err: float
    max_rel_err: float
    mean_rel_err: float
    cosine: float
    max_ulp: float | None
    nan: int
    inf: int
    tolerance: Message
    all_zero: bool = False
    rounding_only: bool = False  # no wrong element is more than two ULP off
    passing_tolerances: list[dict[str, float]] = field(default_factory=list)  # each with `rtol` and `atol`
    period: int | None = None
    first_error: FirstError | None = None
    spread: ErrorSpread | None = None
    blocks: BlockSpread | None = None
    values: WrongValues | None = None
    signature: list[Mark] = field(default_factory=list)
