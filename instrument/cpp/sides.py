"""Tells host code from kernel code, also where one file holds both."""

import re
from itertools import pairwise

from ...core.operator import Operator
from .syntax import Node, SourceFile, parse

_ON_DEVICE = re.compile(r"__aicore__|__global__|\[aicore\]|\bconstexpr\b")
_ON_HOST = re.compile(r"<<<|\baclrt\w+\s*\(|\bat::")
_HOST_LIBRARY = re.compile(rb"\bstd::(?:vector|string|cout|cerr|[io]?fstream)\b")
_DEVICE_WORDS = re.compile(rb"__aicore__|__global__|\baicore\]|\bAscendC\b|\b(?:Local|Global)Tensor\b|_DEVICE\b")


def is_host_header(data: bytes) -> bool:
    """Tells whether a header that a kernel's file includes is only for the host code in that file."""
    return bool(_HOST_LIBRARY.search(data)) and not _DEVICE_WORDS.search(data)


def sides_of(operator: Operator, path: str, data: bytes) -> tuple[SourceFile | None, SourceFile | None]:
    """Returns the file as the host's compiler sees it, and as the device's does."""
    if container := operator.container_of(path):
        host_spans, kernel_spans = container.sides(data)
        return parse(path, data, host_spans), parse(path, data, kernel_spans)
    whole = parse(path, data)
    if "/op_host/" in f"/{path}" or any(path == unit.path for unit in (*operator.hosts, *operator.registrations)):
        return whole, None
    if is_host_header(data) and not any(path == unit.path for unit in operator.kernels):
        return whole, None
    if not _ON_HOST.search(whole.text):
        return None, whole
    hosts = tuple((node.start, node.end) for node in _host_functions(whole))
    if not hosts:
        return None, whole
    between = tuple((end, start) for (_, end), (start, _) in pairwise(((0, 0), *hosts, (len(data), 0))))
    return parse(path, data, hosts), parse(path, data, between)


def head_of(function: Node) -> str:
    """Returns what stands before a function's name, with the qualifiers that the parser never saw."""
    text, start = function.file.text, _with_template(function).start
    end_of_previous = max(text.rfind(mark, 0, start) for mark in ";{}")
    return text[end_of_previous + 1 : function["declarator"].start]


def _with_template(function: Node) -> Node:
    if function.parent and function.parent.kind == "template_declaration":
        return function.parent
    return function


def _host_functions(file: SourceFile) -> list[Node]:
    """Returns the functions that launch or use the runtime, and what they call.

    A missing `__aicore__` does not make a function the host's, since a macro may hide it.
    """
    unmarked = [
        function
        for function in file.root.find("function_definition")
        if "body" in function.fields and "declarator" in function.fields
        if not function.enclosing("function_definition") and not _ON_DEVICE.search(head_of(function))
    ]
    found = [each for each in unmarked if _ON_HOST.search(each.text) or each["declarator"].name == "main"]
    for function in found:  # which grows meanwhile
        called = {call.name for call in function.calls()}
        found += [other for other in unmarked if other not in found and other["declarator"].name in called]
    return sorted(map(_with_template, found), key=lambda node: node.start)
