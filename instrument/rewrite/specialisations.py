"""Rewrites the explicit specialisations within a class, which Clang takes and g++ refuses, as constrained templates.

    template <int kind = 0> void run();
    template <> void run<1>() {...}          becomes     template <int kind = 0> requires (kind == 1) void run() {...}

That is chosen over the primary template for the same calls, and is also compiled only if it is called. A member class
becomes a partial specialisation. What is not understood is left for g++ to refuse. Macros stand among the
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
_BRACE = re.compile(rb"[{}]")
_LINE_END = re.compile(rb"\\?\r?\n")

_Span = tuple[int, int]
_Edit = tuple[_Span, bytes]


@dataclass(frozen=True)
class _Declared:
    """The name that follows a template's head."""

    name: bytes
    arguments: _Span | None  # where its `<...>` stands
    parameters: bytes | None  # of a function


@dataclass(frozen=True)
class _Template:
    """A member template."""

    parameters: bytes
    end: int  # of those
    declared: _Declared


def without_specialisations_in_classes(data: bytes) -> bytes:
    """Returns the source as g++ takes it from C++20 on."""
    if not _EXPLICIT.search(data):
        return data
    code = code_alone(data)
    edits: set[_Edit] = set()
    for head, body_start in in_classes(_EXPLICIT, code):
        special = _declared_at(code, head.end())
        if special and special.arguments:
            namesakes = [*_templates_named(special.name, code, body_start)]
            rewrite = _as_partial if special.parameters is None else _as_constrained
            edits.update(rewrite(code, head.span(), special, special.arguments, namesakes))
    for (start, end), text in sorted(edits, reverse=True):
        data = data[:start] + text + b"".join(_LINE_END.findall(data, start, end)) + data[end:]
    return data


def in_classes(pattern: re.Pattern[bytes], code: bytes) -> Iterator[tuple[re.Match[bytes], int]]:
    """Yields each match within braces that are no namespace's, with the place at which the innermost ones open."""
    open_braces: list[tuple[int, int]] = []  # each with the start of its statement
    last_mark = 0
    for mark in sorted([*re.finditer(rb"[{};]", code), *pattern.finditer(code)], key=re.Match.start):
        if mark[0] == b"{":
            open_braces.append((last_mark, mark.start()))
        elif mark[0] == b"}":
            del open_braces[-1:]
        elif mark[0] != b";" and open_braces and not _OPENS_NO_CLASS.search(code, *open_braces[-1]):
            yield mark, open_braces[-1][1]
        last_mark = mark.end()


def _templates_named(name: bytes, code: bytes, body_start: int) -> Iterator[_Template]:
    """Yields the class's templates of this name, without their explicit specialisations."""
    for head in _TEMPLATE.finditer(code, body_start, end_of_braces(code, body_start)):
        if code.count(b"{", body_start + 1, head.start()) == code.count(b"}", body_start + 1, head.start()):
            head_end = _after_brackets(code, head.end())
            declared = _declared_at(code, head_end)
            if declared and declared.name == name:
                yield _Template(code[head.end() + 1 : head_end - 1], head_end - 1, declared)


def end_of_braces(code: bytes, start: int) -> int:
    """Returns the offset after the brace that closes the one at `start`."""
    depth = 0
    for brace in _BRACE.finditer(code, start):
        depth += 1 if brace[0] == b"{" else -1
        if depth == 0:
            return brace.end()
    return len(code)


def _as_partial(
    code: bytes, head: _Span, special: _Declared, arguments: _Span, namesakes: list[_Template]
) -> list[_Edit]:
    """Gives a member class one more parameter, which its specialisation leaves open."""
    if len(namesakes) != 1:
        return []
    (primary,) = namesakes
    given = _split(code[arguments[0] + 1 : arguments[1] - 1])
    if b"..." in primary.parameters or len(given) != len(_split(primary.parameters)):
        return []
    return [
        ((primary.end, primary.end), b", typename = void"),
        (head, b"template <typename ascend_emu_open>"),
        ((arguments[1] - 1, arguments[1] - 1), b", ascend_emu_open"),
    ]


def _as_constrained(
    code: bytes, head: _Span, special: _Declared, arguments: _Span, namesakes: list[_Template]
) -> list[_Edit]:
    """Makes a member function an overload that takes only these arguments."""
    primaries = [one for one in namesakes if _arity(one.declared) == _arity(special)]
    if len({(b"".join(one.parameters.split()), _is_named_in(one.parameters, one.declared)) for one in primaries}) != 1:
        return []
    template, primary = primaries[0].parameters, primaries[0].declared
    parameters = [_PARAMETER.fullmatch(text) for text in _split(template)]
    given = _split(code[arguments[0] + 1 : arguments[1] - 1])
    # A specialisation inherits default arguments, which an overload would not.
    has_defaults = any(b"=" in (one.declared.parameters or b"") for one in primaries)
    if len(parameters) != len(given) or b"..." in template or has_defaults:
        return []
    declarations, conditions = [], []
    for parameter, argument, is_deduced in zip(parameters, given, _is_named_in(template, primary), strict=True):
        if parameter is None:
            return []
        kind, name = parameter["kind"].strip(), parameter["name"]
        default = argument if is_deduced or parameter["default"] is None else parameter["default"]
        declarations.append(b"%b %b = %b" % (kind, name, default))
        is_type = kind in (b"class", b"typename")
        conditions.append((b"__is_same(%b, %b)" if is_type else b"%b == (%b)") % (name, argument))
    return [
        (head, b"template <%b > requires (%b)" % (b", ".join(declarations), b" && ".join(conditions))),
        (arguments, b""),
    ]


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
