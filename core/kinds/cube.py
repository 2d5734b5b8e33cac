"""Cube: layouts, sums and the Matmul object."""

from ..messages import Template, say
from .kind import Harm, HazardKind, Kind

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
    lessons=(
        say(
            "The host's tiler and the kernel's MatmulType must agree on position, format, type and transposition. "
            "Nothing checks that on a device."
        ),
        say("A Matmul object never looks at the block index. Offsets and tails are the kernel's job."),
    ),
    mutation_wording=Template("The Matmul object is used wrongly: {mistake}."),
)
BROKEN_MATMUL_CONTRACT = HazardKind(
    "matmul-contract", MATMUL_CONTRACT, Template("{api} gives wrong values on a device: {what}."), harm=Harm.ALWAYS
)
