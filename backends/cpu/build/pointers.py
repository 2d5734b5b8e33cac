"""Finds the kernels that follow raw pointers into GM or UB, so that only those pay for announcing every access.

Macros and aliases hide pointers from a syntax tree, so this works on the text. It may err either way: a kernel that
is taken for one with raw pointers only runs slower, and the engine's UnseenStores stands behind the other error.
"""

import re
from collections.abc import Iterable

from ....instrument.cpp.syntax import blanked

_NOT_CODE = re.compile(rb"//[^\n]*|/\*.*?\*/|\"(?:\\.|[^\"\\\n])*\"", re.DOTALL)
_SPACE = rb"\b__(?:gm|ubuf)__\b"
_ADDRESS = rb"\bGet(?:PhyAddr|DataPtr|UserWorkspace|SysWorkSpacePtr)\b"
_BYTES = rb"(?:\bGM_ADDR\b|\b__gm__\s+(?:const\s+)?(?:uint8_t|void|char)\s*\*)"
_DECLARED = rb"[\s&]*(?:(?:const|__restrict\w*)\s+)*(\w+)"
# The host wrote the tiling data before the launch, so reading it can neither race nor be stale.
_TILING = re.compile(
    rb"(?:__gm__[^;{},()]*=[^;{},]*?)?(?:__gm__[\w\s:]*\*\s*[>)][\s(]*)+\w*til+ing\w*\b(?!\s*(?:\.|->))"
    rb"|__gm__\s+[\w\s:]*til+ing\w*",
    re.IGNORECASE,
)
_ALIAS = re.compile(rb"(?:\busing\b[^;]*|\btypedef\b[^;]*|#\s*define\s+(?!GM_ADDR\b)[^\n]*)" + _SPACE)
_ASSIGNMENT = re.compile(rb"(\w+)\s*=(?!=)([^;]*)")
_POINTER_PARAMETER = re.compile(rb"[(,]\s*(?:const\s+)?\w+\s*\*" + _DECLARED + rb"\s*(?=[,)])")
_STAR = rb"(?:[=(,;{}?:+\-*/<!&|\[]|\breturn|\belse|\)(?=\s+\*\S))\s*\*[\s(+-]*"
_PLAIN_TYPE = rb"\s*(?:(?:const|volatile)\s+)*([\w:]+)\s*\*\s*"
_PLAIN_CAST = re.compile(
    rb"(?<![\w>])\(" + _PLAIN_TYPE + rb"\)(?=\s*[\w(])|\breinterpret_cast(?=\s*<" + _PLAIN_TYPE + rb">)"
)


def follows_raw_pointers(files: Iterable[bytes]) -> bool:
    code = b"\n".join(map(_code_of, files))
    code = _TILING.sub(b" ", re.sub(rb"\bSetGlobalBuffer\s*\([^;]*", b"", code))
    if _ALIAS.search(code):
        return True
    tensors = set(re.findall(rb"Tensor\s*<[^;(){}]*>" + _DECLARED, code) + re.findall(rb"\bauto\b" + _DECLARED, code))
    untyped = set(re.findall(_BYTES + _DECLARED, code))
    typed = set(re.findall(_SPACE + rb"[\w\s:<>]*\*" + _DECLARED, re.sub(_BYTES, b"", code)))
    source = b"|".join([_SPACE, _ADDRESS, *(rb"\*\s*[)>][\s(]*%b\b" % name for name in untyped)])
    assignments = _ASSIGNMENT.findall(code)
    typed |= {name for name, value in assignments if re.search(source, re.sub(_BYTES, b"", value))} - untyped
    if typed or re.search(_SPACE + rb"[\w\s:<>]*\*\s*[)>]", re.sub(_BYTES, b"", code)):
        typed |= set(_POINTER_PARAMETER.findall(code))  # a template takes them without the qualifier
    names = typed | (untyped - tensors)  # an argument often has the name of a tensor elsewhere
    names |= {name for name, value in assignments if (first := re.match(rb"\s*(\w+)", value)) and first[1] in names}
    named = rb"\b(?:%b)\b" % b"|".join(names) if names else rb"(?!)"
    value = rb"(?:%b|%b)" % (source, named)
    followed = (
        named + rb"\s*\[",
        value + rb"(?:[^;,\[]*\))?\s*->(?!\s*(?:Init|Fetch|Alloc|Release|Reset|Destroy))",
        rb"(?:%b|\(\s*%b)[^;,\[]*\)\s*\[" % (source, named),
        _STAR + rb"(?:\w+_cast\s*<\s*|[\w\s]*?|\w+\.)" + value,
    )
    return any(re.search(pattern, code) for pattern in followed)


def with_unqualified_casts_marked(data: bytes) -> bytes:
    """Marks each cast of a tensor's address to a pointer without `__ubuf__`. Every line keeps its place."""
    code = _code_of(data) if b"GetPhyAddr" in data else b""
    holders = [name for name, value in _ASSIGNMENT.findall(code) if b"GetPhyAddr" in value]
    address = re.compile(rb"[^;,]*\b(?:%b)\b" % b"|".join([b"GetPhyAddr", *holders]))
    for cast in reversed([*_PLAIN_CAST.finditer(code)]):
        if not address.match(code, cast.end()):
            continue
        start = max(code.rfind(mark, 0, cast.start()) for mark in (b";", b"{", b"}")) + 1
        pointee = re.escape(cast[1] or cast[2])
        is_alias = re.search(rb"\b%b\s*=[^;]*__ubuf__|typedef[^;]*__ubuf__[^;]*\b%b\s*;" % (pointee, pointee), code)
        if is_alias or b"__ubuf__" in code[start : cast.start()]:
            continue
        marked = cast[0] + b"(ascend_emu::Unqualified)" if cast[1] else b"ascend_emu::unqualified_cast"
        data = data[: cast.start()] + marked + data[cast.end() :]
    return data


def _code_of(data: bytes) -> bytes:
    return _NOT_CODE.sub(lambda match: blanked(match[0]), data)
