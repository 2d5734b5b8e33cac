"""Tells host code from kernel code, also where one file holds both."""

import re
from itertools import pairwise

from ...core.operator import Operator
from .syntax import Node, SourceFile, parse

_ON_DEVICE = re.compile(r"__aicore__|__global__|\[aicore\]|\bconstexpr\b")
_ON_HOST = re.compile(r"<<<|\baclrt\w+\s*\(|\bat::")


def sides_of(operator: Operator, path: str, data: bytes) -> tuple[SourceFile | None, SourceFile | None]:
    """The file as the host's compiler sees it, and as the device's does."""
    if container := operator.container_of(path):
        host_spans, kernel_spans = container.sides(data)
        return parse(path, data, host_spans), parse(path, data, kernel_spans)
    whole = parse(path, data)
    if "/op_host/" in f"/{path}" or any(path == unit.path for unit in (*operator.hosts, *operator.registrations)):
        return whole, None
    hosts = tuple((node.start, node.end) for node in _host_functions(whole)) if _ON_HOST.search(whole.text) else ()
    if not hosts:
        return None, whole
    between = tuple((end, start) for (_, end), (start, _) in pairwise(((0, 0), *hosts, (len(data), 0))))
    return parse(path, data, hosts), parse(path, data, between)


def head_of(function: Node) -> str:
    """With its qualifiers, which the parser never saw."""
    outer = function.parent if function.parent and function.parent.kind == "template_declaration" else function
    text = function.file.text
    return text[max(text.rfind(mark, 0, outer.start) for mark in ";{}") + 1 : function["declarator"].start]


def _host_functions(file: SourceFile) -> list[Node]:
    """Those that launch or use the runtime, and what they call. A macro may hide the qualifiers of the others."""
    free = [f for f in file.root.find("function_definition") if "body" in f.fields and "declarator" in f.fields]
    free = [f for f in free if not f.enclosing("function_definition") and not _ON_DEVICE.search(head_of(f))]
    found = [function for function in free if _ON_HOST.search(function.text) or function["declarator"].name == "main"]
    for function in found:  # which grows meanwhile
        called = {call.name for call in function.calls()}
        found += [other for other in free if other not in found and other["declarator"].name in called]
    outer = (f.parent if f.parent and f.parent.kind == "template_declaration" else f for f in found)
    return sorted(outer, key=lambda node: node.start)
