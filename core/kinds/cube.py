"""Cube: layouts, sums and the Matmul object."""

from ..messages import Template, say
from .kind import Harm, HazardKind, Kind
from .ordering import HANG

CUBE_CONTRACT = Kind(
    "cube-contract",
    "A Cube call is given what the device does not take",
    error_when="A `quantPre` that does not fit the types; a transposing load of a type that has none",
    lessons=(
        say("The Cube's calls check nothing on a device. A mode that does not fit the types gives wrong values."),
    ),
    mutation_wording=Template("The call breaks a rule of the Cube: {mistake}."),
)
BROKEN_CUBE_CONTRACT = HazardKind(
    "cube-contract", CUBE_CONTRACT, Template("{api} gives wrong values or faults the device: {what}."), harm=Harm.ALWAYS
)
UNASSIGNED_SUMS = HazardKind(
    "unassigned-sums", CUBE_CONTRACT, Template("{api} is given an L0C tensor that {what}."), harm=Harm.NOTE
)

MATMUL_CONTRACT = Kind(
    "matmul-contract",
    "A Matmul object is used against its type, its tiling or its protocol",
    error_when="A call that the object's template arguments or its tiling do not allow",
    warning_when="An operand that is transposed without `ISTRANS` in its type, where its blocks still fit",
    lessons=(
        say(
            "The host's tiler and the kernel's MatmulType must agree on position, format, type and transposition. "
            "Nothing checks that on a device."
        ),
        say("A Matmul object never looks at the block index. Offsets and tails are the kernel's job."),
    ),
    strategies=("declare_transposition",),
    mutation_wording=Template("The Matmul object is used wrongly: {mistake}."),
)
BROKEN_MATMUL_CONTRACT = HazardKind(
    "matmul-contract", MATMUL_CONTRACT, Template("{api} can give wrong values on a device: {what}."), harm=Harm.ALWAYS
)
# The vendor's reference forbids this for every type. It is no error for float, in which it has passed on a device.
UNDECLARED_TRANSPOSE = HazardKind(
    "matmul-transpose",
    MATMUL_CONTRACT,
    Template(
        "{api} transposes a matrix whose MatmulType does not have ISTRANS. The vendor's reference forbids that and "
        "warns of wrong values, though its code gives them only for some base blocks of floats and bytes."
    ),
    can_spoil=True,
)
MATMUL_HANG = HazardKind("matmul-hang", HANG, Template("{api} never returns on a device: {why}."))

MATMUL_TILING = Kind(
    "matmul-tiling",
    "The Matmul tiler refuses a shape or a setting",
    lessons=(
        say("GetTiling returns -1 and leaves zeros if it finds no tiling. Check its result."),
        say("A base block from SetFixSplit must fit each core's share, which shrinks as SetDim grows."),
    ),
)
# Host code may well try again with other settings.
REFUSED_TILING = HazardKind("tiling-refused", MATMUL_TILING, harm=Harm.NOTE)
REFUSED_SETTING = HazardKind("setting-refused", MATMUL_TILING, harm=Harm.NOTE)

FRACTAL_LAYOUT = Kind(
    "fractal-layout",
    "A matrix in L1 or L0 is read in another layout than it was written in",
    error_when="What is read out of place reaches wrong elements, and hardly any right one",
    lessons=(
        say(
            "L1 and L0 are plain bytes. Whoever reads a matrix must use the pitch with which it was written, and a "
            "short tile changes that pitch."
        ),
        say("Mmad has no strides: m, n and k fix all three layouts, and m = 1 reads L0A as one plain row."),
    ),
    warning_when="It reaches garbage in an output, or the output of a failing test whose wrong elements are not known",
    strategies=("fit_fractals",),
    can_spoil=True,
    mutation_wording=Template("The matrix is not read as it was laid out: {mistake}."),
)
MISREAD_MATRIX = HazardKind("misread-matrix", FRACTAL_LAYOUT)
# The other end of a misread matrix, which may as well be the one to change.
MISLAID_MATRIX = HazardKind("mislaid-matrix", FRACTAL_LAYOUT)

OPERAND_LAYOUT = Kind(
    "operand-layout",
    "A factor of a product is read transposed, at another pitch, or as NZ for ND",
    lessons=(
        say("A weight of [n, k] is the transposed factor: its offset for a column is that column times k."),
        say("Test a product whose m, n and k all differ. Square matrices hide a wrong pitch."),
    ),
    mutation_wording=Template("The factor is not read as it lies in GM: {mistake}."),
)

CUBE_ACCUMULATE = Kind(
    "cube-accumulate",
    "A sum along K loses a step, takes one twice, or starts from an old value",
    error_when="A sum that was cleared unread, or was not cleared, reaches wrong elements",
    lessons=(
        say("cmatrixInitVal is true unless it is set. Keep it true for the first step along K, and for no other."),
        say("Test a K of several steps with a short last one, and more tiles than cores."),
    ),
    can_spoil=True,
    mutation_wording=Template("The sum along K is wrong: {mistake}."),
)
WRONG_START = HazardKind("wrong-start", CUBE_ACCUMULATE)

MATMUL_TAIL = Kind(
    "matmul-tail",
    "A Matmul object is not told that its share is shorter than the others",
    lessons=(
        say("Without SetTail, the last core of each row and column computes a whole singleCoreM x singleCoreN."),
        say("Whether a shape has a tail depends on the tiler's split. Test sizes that no split divides."),
    ),
    mutation_wording=Template("The object's extent is wrong: {mistake}."),
)
