"""Turns what the device compiler makes of Ascend 950's vector functions into statements that g++ compiles.

Attributes also stand inside macros, which have no syntax tree, so this works on the text.
"""

import re
from collections.abc import Iterable

from ....instrument.cpp.dialect import code_alone
from .attributes import HEAD, with_bodies_opened

_THREAD_WORDS = re.compile(rb"\b(?:__simt_vf__|__simt_callee__|Simt|threadIdx)\b")
_ON_REGISTERS = re.compile(rb"\b__simd_vf__\b" + HEAD)
_WITH_THREADS = re.compile(rb"(?:\b__simt_vf__\b|\b(?:__launch_bounds__|LAUNCH_BOUND)\b)" + HEAD)
_BOUND = re.compile(rb"\b(?:__launch_bounds__|LAUNCH_BOUND)\s*(\((?:[^()]|\([^()]*\))*\))")
# The most threads that a function may have unless it says otherwise.
_DEFAULT_BOUND = b"(1024)"
# An array that is declared to lie in UB, inside a function.
_SHARED_ARRAY = re.compile(
    rb"^(?P<indent>[ \t]+)(?P<extern>extern\s+)?(?:static\s+)?__ubuf__[ \t]+(?P<type>[\w:<> \t]+?)[ \t]+(?P<name>\w+)"
    rb"[ \t]*(?P<shape>(?:\[[^\[\]\n]*\])+)[ \t]*;",
    re.MULTILINE,
)


def has_threads(files: Iterable[bytes]) -> bool:
    """Tells whether the code of these files names anything of SIMT."""
    return any(_THREAD_WORDS.search(data) and _THREAD_WORDS.search(code_alone(data)) for data in files)


def with_functions_declared(data: bytes) -> bytes:
    """Opens each function with what its attributes say, and puts its arrays into UB. Every line keeps its place."""
    if b"_vf__" not in data and b"threadIdx" not in data:
        return data
    for array in reversed(list(_SHARED_ARRAY.finditer(code_alone(data)))):
        data = data[: array.start()] + _placed_in_ub(array) + data[array.end() :]
    code = code_alone(data)
    scope = b'const ascend_emu::FunctionScope ascend_emu_scope("A vector function");'
    statements = [(head, scope) for head in _ON_REGISTERS.finditer(code)]
    for head in _WITH_THREADS.finditer(code):
        bound = _BOUND.search(head[0])
        threads = b" ".join(bound[1].replace(b"\\", b"").split()) if bound else _DEFAULT_BOUND
        statements.append((head, b"ascend_emu::bound_threads%b;" % threads))
    return with_bodies_opened(data, code, statements)


def _placed_in_ub(array: re.Match[bytes]) -> bytes:
    """Returns the declaration as one of a reference. An array without a size starts at UB's first byte."""
    whole = array["type"] + array["shape"]
    size = b"0" if array["extern"] else b"sizeof(%b)" % whole
    place = b"ascend_emu::shared_memory([] { static char key; return &key; }(), %b)" % size
    return b"%bauto& %b = *static_cast<std::add_pointer_t<%b>>(%b);" % (array["indent"], array["name"], whole, place)
