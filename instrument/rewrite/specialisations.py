"""Rewrites the explicit specialisations within a class, which Clang takes and g++ refuses, as constrained templates.

    template <int kind = 0> void run();
    template <> void run<1>() {...}          becomes     template <int kind = 0> requires (kind == 1) void run() {...}

That is chosen over the primary template for the same calls, and is also compiled only if it is called. A member class
becomes a partial specialisation likewise. What is not understood is left for g++ to refuse. Macros stand among the
specifiers, so this works on the text. Every line keeps its place.
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass

from ..cpp.dialect import code_alone

_EXPLICIT = re.compile(rb"\btemplate\s*<\s*>")
_TEMPLATE = re.compile(rb"\btemplate\s*(?=<\s*[^>\s])")
_OPENS_NO_CLASS = re.compile(rb"(?:\bnamespace\b[\w\s:]*|\bextern\s*)$")
_CLASS = re.compile(rb"\s*(?:struct|class|union)\s+(\w+)\s*")
_NAME = re.compile(rb"\b(operator\s*(?:\(\s*\)|\[\s*\])|\w+)\s*")
_PARAMETER = re.compile(rb"(?P<kind>[^=]*?[\s*&])(?P<name>\w+)\s*(?:=(?P<default>.*))?", re.DOTALL)
_CLOSING = dict(zip(b"<([{", b">)]}", strict=True))


@dataclass(frozen=True)
class _Declared:
    """The name that follows a template's head."""

    name: bytes
    arguments: tuple[int, int] | None  # where its `<...>` stands
    parameters: bytes | None  # of a function


def without_specialisations_in_classes(data: bytes) -> bytes:
    """Returns the source as g++ takes it from C++20 on."""
    if not _EXPLICIT.search(data):
        return data
    code = code_alone(data)
    for head, body_start in reversed([*_heads_in_classes(code)]):
        special = _declared_at(code, head.end())
        if not special or not special.arguments:
            continue
        primaries = [*_primaries_of(special, code, body_start, head.start())]
        if len({(b"".join(template.split()), _is_named_in(template, one)) for template, one in primaries}) != 1:
            continue
        start, end = special.arguments
        if rewritten := _constrained(*primaries[-1], _split(code[start + 1 : end - 1])):
            new_head, new_arguments = rewritten
            data = data[:start] + new_arguments + _line_ends(data[start:end]) + data[end:]
            data = data[: head.start()] + new_head + _line_ends(head[0]) + data[head.end() :]
    return data


def _heads_in_classes(code: bytes) -> Iterator[tuple[re.Match[bytes], int]]:
    """Yields each `template <>` of a class, with the place at which that class's body opens."""
    open_braces: list[int] = []
    statement_starts = {}
    last_mark = 0
    for mark in re.finditer(rb"[{};]|" + _EXPLICIT.pattern, code):
        if mark[0] == b"{":
            open_braces.append(mark.start())
            statement_starts[mark.start()] = last_mark
        elif mark[0] == b"}":
            del open_braces[-1:]
        elif mark[0] != b";" and open_braces:
            brace = open_braces[-1]
            if not _OPENS_NO_CLASS.search(code, statement_starts[brace], brace):
                yield mark, brace
        last_mark = mark.end()


def _primaries_of(special: _Declared, code: bytes, start: int, end: int) -> Iterator[tuple[bytes, _Declared]]:
    """Yields the class's earlier templates that this may specialise, each with its template parameters."""
    for head in _TEMPLATE.finditer(code, start, end):
        if code.count(b"{", start + 1, head.start()) != code.count(b"}", start + 1, head.start()):
            continue
        head_end = _after_brackets(code, head.end())
        other = _declared_at(code, head_end)
        if other and other.name == special.name and not other.arguments and _arity(other) == _arity(special):
            yield code[head.end() + 1 : head_end - 1], other


def _constrained(template: bytes, primary: _Declared, arguments: list[bytes]) -> tuple[bytes, bytes] | None:
    """Returns the head of the constrained template, and what follows its name."""
    parameters = [_PARAMETER.fullmatch(text) for text in _split(template)]
    # A specialisation inherits default arguments, which an overload would not.
    if len(parameters) != len(arguments) or b"..." in template or b"=" in (primary.parameters or b""):
        return None
    is_class = primary.parameters is None
    declarations, conditions, names = [], [], []
    for parameter, argument, is_deduced in zip(parameters, arguments, _is_named_in(template, primary), strict=True):
        if parameter is None:
            return None
        kind, name = parameter["kind"].strip(), parameter["name"]
        default = argument if is_deduced or parameter["default"] is None else parameter["default"]
        declarations.append(b"%b %b" % (kind, name) if is_class else b"%b %b = %b" % (kind, name, default))
        is_type = kind in (b"class", b"typename")
        conditions.append((b"__is_same(%b, %b)" if is_type else b"%b == (%b)") % (name, argument))
        names.append(name)
    head = b"template <%b > requires (%b)" % (b", ".join(declarations), b" && ".join(conditions))
    return head, b"<%b>" % b", ".join(names) if is_class else b""


def _is_named_in(template: bytes, function: _Declared) -> tuple[bool, ...]:
    """Tells for each template parameter whether the function's own parameters name it."""
    words = set(re.findall(rb"\w+", function.parameters or b""))
    parameters = map(_PARAMETER.fullmatch, _split(template))
    return tuple(parameter is not None and parameter["name"] in words for parameter in parameters)


def _arity(declared: _Declared) -> int | None:
    return None if declared.parameters is None else len(_split(declared.parameters))


def _declared_at(code: bytes, at: int) -> _Declared | None:
    """Reads the declaration that starts here, as far as its name and what is attached to that."""
    if named := _CLASS.match(code, at):
        end = _after_brackets(code, named.end()) if code.startswith(b"<", named.end()) else None
        return _Declared(named[1], (named.end(), end) if end else None, None)
    while (named := _NAME.search(code, at)) and not re.search(rb"[;{}=]", code[at : named.start()]):
        at, arguments = named.end(), None
        if code.startswith(b"<", at):
            arguments = at, _after_brackets(code, at)
            at = len(code) - len(code[arguments[1] :].lstrip())
        if code.startswith(b"(", at):
            opening, at = at, _after_brackets(code, at)
            if named[1] not in (b"__attribute__", b"decltype"):
                return _Declared(b"".join(named[1].split()), arguments, code[opening + 1 : at - 1])
    return None


def _after_brackets(code: bytes, start: int) -> int:
    """Returns the offset after the bracket that closes the one at `start`. Within round ones, `<` compares."""
    awaited: list[int] = []
    for at in range(start, len(code)):
        if awaited and code[at] == awaited[-1]:
            awaited.pop()
            if not awaited:
                return at + 1
        elif code[at] in _CLOSING and not (code[at] == ord("<") and ord(")") in awaited):
            awaited.append(_CLOSING[code[at]])
    return len(code)


def _split(text: bytes) -> list[bytes]:
    """Returns the items of a list with commas, each on one line."""
    text = b" ".join(text.replace(b"\\\n", b" ").split())
    items, start, at = [], 0, 0
    while at < len(text):
        if text[at] == ord(","):
            items.append(text[start:at].strip())
            start = at + 1
        at = _after_brackets(text, at) if text[at] in _CLOSING else at + 1
    return [*items, text[start:].strip()] if text else []


def _line_ends(text: bytes) -> bytes:
    return b"".join(re.findall(rb"\\?\r?\n", text))
