"""Finds the kernels that follow raw pointers into GM or UB, so that only those pay for announcing every access.

Macros and aliases hide pointers from a syntax tree, so this works on the text. It may err either way: a kernel that
is taken for one with raw pointers only runs slower, and the engine notices a store to GM that it was not told of.
"""

import re
from collections.abc import Iterable

from ....instrument.cpp.dialect import code_alone

# Pieces of the patterns below.
_QUALIFIER = rb"\b__(?:gm|ubuf)__\b"
_ADDRESS_GETTER = rb"\bGet(?:PhyAddr|DataPtr|UserWorkspace|SysWorkSpacePtr)\b"
# The type of a kernel's arguments. Every kernel has such pointers, and most only hand them to tensors.
_BYTE_POINTER = rb"(?:\bGM_ADDR\b|\b__gm__\s+(?:const\s+)?(?:uint8_t|void|char)\s*\*)"
_QUALIFIED_POINTER = _QUALIFIER + rb"[\w\s:<>]*\*"
# After a type, this captures the name that is declared.
_DECLARED_NAME = rb"[\s&]*(?:(?:const|__restrict\w*)\s+)*(\w+)"
# A `*` that dereferences. What stands before it tells it from a product.
_UNARY_STAR = rb"(?:[=(,;{}?:+\-*/<!&|\[]|\breturn|\belse|\)(?=\s+\*\S))\s*\*[\s(+-]*"
_PLAIN_POINTER_TYPE = rb"\s*(?:(?:const|volatile)\s+)*([\w:]+)\s*\*\s*"

_BINDS_A_TENSOR = re.compile(rb"\bSetGlobalBuffer\s*\([^;]*")
# The host wrote the tiling data before the launch, so reading it can neither race nor be stale.
_POINTER_TO_TILING = re.compile(
    rb"(?:__gm__[^;{},()]*=[^;{},]*?)?(?:__gm__[\w\s:]*\*\s*[>)][\s(]*)+\w*til+ing\w*\b(?!\s*(?:\.|->))"
    rb"|__gm__\s+[\w\s:]*til+ing\w*",
    re.IGNORECASE,
)
_QUALIFIED_ALIAS = re.compile(rb"(?:\busing\b[^;]*|\btypedef\b[^;]*|#\s*define\s+(?!GM_ADDR\b)[^\n]*)" + _QUALIFIER)
_ASSIGNMENT = re.compile(rb"(\w+)\s*=(?!=)([^;]*)")
_POINTER_PARAMETER = re.compile(rb"[(,]\s*(?:const\s+)?\w+\s*\*" + _DECLARED_NAME + rb"\s*(?=[,)])")
# The first group is the type in a C-style cast, and the second that in a reinterpret_cast.
_PLAIN_CAST = re.compile(
    rb"(?<![\w>])\(%b\)(?=\s*[\w(])|\breinterpret_cast(?=\s*<%b>)" % (_PLAIN_POINTER_TYPE, _PLAIN_POINTER_TYPE)
)


def follows_raw_pointers(files: Iterable[bytes]) -> bool:
    """Tells whether the code of these files seems to load or store through a pointer into GM or UB."""
    code = b"\n".join(map(code_alone, files))
    code = _POINTER_TO_TILING.sub(b" ", _BINDS_A_TENSOR.sub(b"", code))
    if _QUALIFIED_ALIAS.search(code):
        return True  # its uses cannot be told from any other type's
    byte_pointers = set(re.findall(_BYTE_POINTER + _DECLARED_NAME, code))
    # Matches where a typed pointer comes from: a qualifier, a tensor's address, or a cast of an argument.
    origin = b"|".join([_QUALIFIER, _ADDRESS_GETTER, *(rb"\*\s*[)>][\s(]*%b\b" % name for name in byte_pointers)])
    names = _pointer_names(code, byte_pointers, origin)
    name = rb"\b(?:%b)\b" % b"|".join(names) if names else rb"(?!)"
    pointer = rb"(?:%b|%b)" % (origin, name)

    subscript_of_name = name + rb"\s*\["
    subscript_of_expression = rb"(?:%b|\(\s*%b)[^;,\[]*\)\s*\[" % (origin, name)
    # The names left out are the members of a TPipe, which is often passed by pointer.
    member_access = pointer + rb"(?:[^;,\[]*\))?\s*->(?!\s*(?:Init|Fetch|Alloc|Release|Reset|Destroy))"
    dereference = _UNARY_STAR + rb"(?:\w+_cast\s*<\s*|[\w\s]*?|\w+\.)" + pointer
    accesses = (subscript_of_name, member_access, subscript_of_expression, dereference)
    return any(re.search(access, code) for access in accesses)


def _pointer_names(code: bytes, byte_pointers: set[bytes], origin: bytes) -> set[bytes]:
    """Returns the names of the variables that may point into GM or UB."""
    typed_code = re.sub(_BYTE_POINTER, b"", code)
    assignments = _ASSIGNMENT.findall(code)
    typed = set(re.findall(_QUALIFIED_POINTER + _DECLARED_NAME, typed_code))
    for name, value in assignments:
        if name not in byte_pointers and re.search(origin, re.sub(_BYTE_POINTER, b"", value)):
            typed.add(name)
    has_typed_cast = re.search(_QUALIFIED_POINTER + rb"\s*[)>]", typed_code)
    if typed or has_typed_cast:
        typed.update(_POINTER_PARAMETER.findall(code))  # a template takes them without the qualifier

    # An argument often has the name of a tensor elsewhere.
    tensors = set(re.findall(rb"Tensor\s*<[^;(){}]*>" + _DECLARED_NAME, code))
    tensors.update(re.findall(rb"\bauto\b" + _DECLARED_NAME, code))
    names = typed | (byte_pointers - tensors)
    copies = {name for name, value in assignments if (first := re.match(rb"\s*(\w+)", value)) and first[1] in names}
    return names | copies


def with_unqualified_casts_marked(data: bytes) -> bytes:
    """Marks each cast of a tensor's address to a pointer without `__ubuf__`. Every line keeps its place."""
    if b"GetPhyAddr" not in data:
        return data
    code = code_alone(data)
    holders = [name for name, value in _ASSIGNMENT.findall(code) if b"GetPhyAddr" in value]
    address = re.compile(rb"[^;,]*\b(?:%b)\b" % b"|".join([b"GetPhyAddr", *holders]))
    # From the end, so that the offsets of the earlier casts stay true.
    for cast in reversed(list(_PLAIN_CAST.finditer(code))):
        if not address.match(code, cast.end()) or _is_qualified_elsewhere(cast, code):
            continue
        marked = cast[0] + b"(ascend_emu::Unqualified)" if cast[1] else b"ascend_emu::unqualified_cast"
        data = data[: cast.start()] + marked + data[cast.end() :]
    return data


def _is_qualified_elsewhere(cast: re.Match[bytes], code: bytes) -> bool:
    """Tells whether `__ubuf__` stands earlier in the cast's statement, or in the alias that it casts to."""
    statement_start = max(code.rfind(mark, 0, cast.start()) for mark in (b";", b"{", b"}")) + 1
    if b"__ubuf__" in code[statement_start : cast.start()]:
        return True
    pointee = re.escape(cast[1] or cast[2])
    alias = rb"\b%b\s*=[^;]*__ubuf__|typedef[^;]*__ubuf__[^;]*\b%b\s*;" % (pointee, pointee)
    return re.search(alias, code) is not None
