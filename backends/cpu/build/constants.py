"""The constants that the toolkit's own headers leave in `AscendC`, and that kernels have come to use.

They come and go between releases, and a kernel written for another release may define one itself. So each is declared
only for a kernel that names it and does not.
"""

import re
from collections.abc import Iterable

# Each type's constants, as NAME=VALUE. The values are those for Atlas A2.
_BY_TYPE = {
    "uint8_t": """
        B8_BYTE_SIZE=1 B16_BYTE_SIZE=2 B32_BYTE_SIZE=4 B64_BYTE_SIZE=8 B16_DATA_NUM_PER_BLOCK=16
        B32_DATA_NUM_PER_BLOCK=8 ONE_FOURTH_DEFAULT_REPEAT_STRIDE=2 MRG_SORT_ELEMENT_LEN=4
    """,
    "int32_t": """
        B16_DATA_NUM_PER_REPEAT=128 B32_DATA_NUM_PER_REPEAT=64 DEFAULT_BLOCK_SIZE=256
        FULL_MASK_LEN=128 HALF_MASK_LEN=64 HALF_FACTOR=2 DOUBLE_FACTOR=2 TOTAL_VEC_LOCAL_SIZE=188416 VA_REG_ARRAY_LEN=8
    """,
    "uint32_t": """
        BRCB_BROADCAST_NUMBER=8 CACHE_LINE_SIZE=64 F32_INF=0x7f800000 F32_NEG_INF=0xff800000 F32_NAN=0x7fc00000
        FLOAT_REPEAT_SIZE=64 HALF_REPEAT_SIZE=128 ONE_REPEAT_FLOAT_SIZE=64 ONE_REPEAT_HALF_SIZE=128
        MAX_REPEAT_FLOAT_SIZE=16320 MAX_REPEAT_HALF_SIZE=32640 ONE_BLK_FLOAT_NUM=8 ONE_BLK_HALF_NUM=16
        TMP_UB_OFFSET=188416 TMP_UB_SIZE=8192 INT4_TWO=2 ONE_BLOCK_SIZE=32
    """,
    "float": "PI=3.14159265358979f",
}
_DECLARATIONS = {
    entry.partition("=")[0].encode(): f"constexpr {kind} {entry};"
    for kind, entries in _BY_TYPE.items()
    for entry in entries.split()
}
_NAMES = b"|".join(_DECLARATIONS)
_NAMED = re.compile(rb"\b(%b)\b" % _NAMES)
_DEFINED = re.compile(rb"(?:#\s*define\s+|\b(?=\w+\s*(?:=(?!=)|\{)))(%b)\b" % _NAMES)
# Our headers bring <climits> with them, and the device's do not.
_OWN_LIMIT = re.compile(rb"\bconst(?:expr)?\s+\w+\s+(U?(?:CHAR|SHRT|INT|LONG|LLONG)_(?:MAX|MIN))\s*=")


def constants_for(codes: Iterable[bytes]) -> str:
    """Returns the declarations that a kernel with these files needs."""
    code = b"\n".join(codes)
    named = set(_NAMED.findall(code))
    needed = sorted(named.difference(_DEFINED.findall(code))) if named else []
    lines = [f"namespace AscendC {{ {_DECLARATIONS[name]} }}\n" for name in needed]
    return "".join(lines + [f"#undef {name.decode()}\n" for name in _OWN_LIMIT.findall(code)])
