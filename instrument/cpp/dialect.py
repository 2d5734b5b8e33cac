"""Respells AscendC as C++ that the grammar knows, with every byte kept at its offset."""

import re

from .byte_view import is_utf8

# What the grammar does not know, and can do without.
_FOREIGN = re.compile(
    rb"\b__mix__\([\d, ]*\)|\b__(?:aicore|global|gm|ubuf|cbuf|ca|cb|cc|vector|cube|mix|forceinline)__\b"
    rb"|\b__(?:sim[dt]_vf|sim[dt]_callee|local_mem|no_simd_vf_fusion|kfc_workspace|tf|in|out)__\b"
    rb"|\b(?:__launch_bounds__|LAUNCH_BOUND)\s*\((?:[^()]|\([^()]*\))*\)"
    rb"|\[aicore\]|[\x80-\xff]|(?<=[.>])template(?= \w+\()"
)
# And what it knows once a few bytes differ: a launch becomes a call of a call, and the tiling macros a struct.
_RESPELLED = {
    re.compile(rb"<<<((?:(?!<<<)[^;])*?)>>>"): lambda match: b"(  " + match[1] + b"  )",
    re.compile(rb"\b(BEGIN_TILING_DATA_DEF\s*\()(\s*\w+\s*)\)(;?)"): lambda match: (
        b"struct" + blanked(match[1][len(b"struct") :]) + match[2] + b"{" + blanked(match[3])
    ),
    re.compile(
        rb"\b(TILING_DATA_FIELD_DEF\w*\s*\()([\w: ]+)(,(?:(?:[^,;()]|\([^()]*\))+,)?)(\s*\w+\s*)\)(;?)"
    ): lambda match: blanked(match[1]) + match[2] + blanked(match[3]) + match[4] + b";" + blanked(match[5]),
    re.compile(rb"\bEND_TILING_DATA_DEF\b;?"): lambda match: b"};".ljust(len(match[0])),
    re.compile(rb"\b(?:if ASCEND_IS_(?:NOT_)?AI[VC]|(?<!define )__VEC_SCOPE__)\b"): lambda match: b"if (true)".ljust(
        len(match[0])
    ),
    # Libraries put the attributes of their functions into a macro, which opens the declaration.
    re.compile(
        rb"(?m)^([ \t]*(?:static )?)((?:[A-Z]+_)+(?:DEVICE|AICORE|INLINE|GLOBAL))(?=\s+[A-Za-z_~])"
    ): lambda match: match[1] + blanked(match[2]),
}
_GBK_CHARACTER = re.compile(rb"[\x81-\xfe][\x40-\xfe]")
_HAN_CHARACTER = re.compile(rb"[\xe4-\xe9][\x80-\xbf]{2}")
_ALL_BUT_LINE_ENDS = bytes(byte if byte == ord("\n") else ord(" ") for byte in range(256))
_NOT_CODE = re.compile(rb"//[^\n]*|/\*.*?\*/|\"(?:\\.|[^\"\\\n])*\"", re.DOTALL)


def as_plain_cpp(data: bytes) -> bytes:
    """Returns as many bytes as it is given, in as many lines, for the parser to read in their place."""
    # A character may be part of a name. In GBK its second byte can be a backslash, which would carry a comment on.
    data = _HAN_CHARACTER.sub(b"___", data) if is_utf8(data) else _GBK_CHARACTER.sub(b"  ", data)
    plain = _FOREIGN.sub(lambda match: blanked(match[0]), data)
    for pattern, respell in _RESPELLED.items():
        plain = pattern.sub(respell, plain)
    return plain


def blanked(data: bytes) -> bytes:
    """Returns spaces in place of everything but line ends."""
    return data.translate(_ALL_BUT_LINE_ENDS)


def code_alone(data: bytes) -> bytes:
    """Returns the source with its comments and strings blanked, and everything else in its place."""
    return _NOT_CODE.sub(lambda match: blanked(match[0]), data)
