"""Writes probes into a kernel, and takes them out again. Every byte that is added lies between two marks."""

import re
from collections import defaultdict
from dataclasses import dataclass

from ...core.operator import Sources
from ..cpp.program import Program
from ..cpp.symbols import Function
from ..cpp.syntax import Node, SourceFile
from ..rewrite.edits import Edit, apply
from . import MACRO
from .counters import Counters, CounterStorage
from .plan import Probe, needs_braces

DUMP_SIZE = 32  # elements; a whole number of blocks in every type
START_VARIABLE = "probeStart"  # a DumpTensor that mentions it is ours
_MARK = "// ascend-precision probe"
_COUNTERS = "precisionProbeHits"
_INDENT = "    "
# A probe in the middle of a line also brought the line break after it.
_INSERTED = re.compile(
    rf"\r?\n#ifdef {MACRO}  {_MARK}\r?\n.*?#endif  {_MARK}(?: \(splits a line\)\r?\n)?".encode(), re.DOTALL
)


@dataclass(frozen=True)
class Aim:
    """The part of the work that the probes print."""

    core: int = 0
    tile: int = 0
    offset: int = 0  # elements into each tensor that is long enough; a multiple of DUMP_SIZE keeps it aligned
    cube: int | None = None  # in a mixed kernel, the cube core that goes with the vector core `core`


def insert_probes(program: Program, probes: list[Probe], aim: Aim) -> Sources:
    """Returns the sources with the probes in them. A probe's number is its position in `probes`.

    The program must be free of probes.
    """
    lines_before: dict[Node, list[str]] = defaultdict(list)
    lines_after: dict[Node, list[str]] = defaultdict(list)
    for number, probe in enumerate(probes):
        side = lines_after if probe.is_after else lines_before
        side[probe.statement] += _probe_lines(probe, number, aim)

    edits = _counter_edits(program, probes)
    for statement in sorted(dict.fromkeys(probe.statement for probe in probes), key=lambda node: node.start):
        before, after = lines_before[statement], lines_after[statement]
        if needs_braces(statement):
            before, after = ["{", *before], [*after, "}"]
        file, indent = statement.file, statement.file.indent_at(statement.start)
        if before:
            edits.append(_insert_before(file, statement.start, indent, before))
        if after:
            edits.append(_insert_after(file, statement.end, indent, after))
    return apply(program.sources, edits)


def remove_probes(sources: Sources) -> Sources:
    """Returns the sources as they were before `insert_probes`, byte for byte."""
    return {path: _INSERTED.sub(b"", data) for path, data in sources.items()}


def with_probes_enabled(sources: Sources, before: Sources) -> Sources:
    """Turns the probes on in the files that changed, since a project's build may take no flags from outside."""
    guard = f"#ifdef {MACRO}".encode()
    return {path: data if data == before[path] else data.replace(guard, b"#if 1") for path, data in sources.items()}


def _counter_edits(program: Program, probes: list[Probe]) -> list[Edit]:
    """Declares the array in which each probe counts its visits, and hands it to the functions that need it."""
    declaration = f"uint32_t {_COUNTERS}[{len(probes)}] = {{}};"
    edits = []
    for function, storage in Counters(program).needed_by(probe.call.node for probe in probes).items():
        if storage is CounterStorage.LOCAL:
            after_brace = function.node["body"].start + 1
            edits.append(_insert_after(function.node.file, after_brace, _indent_within(function.node), [declaration]))
        elif storage is CounterStorage.MEMBER and (body := program.class_body(function.owner, function.node)):
            edits.append(_insert_before(body.file, body.end - 1, _indent_within(body), [f"mutable {declaration}"]))
        else:
            edits += _pass_counters(program, function)
    return list(dict.fromkeys(edits))


def _pass_counters(program: Program, function: Function) -> list[Edit]:
    """Adds the counters to the function's parameters, and to the arguments of each of its calls."""

    def append(items: Node, text: str) -> Edit:
        if items.children:
            text = f", {text}"
        return _insert_before(items.file, items.end - 1, _indent_within(function.node), [text])

    parameters = function.node["declarator"].find("parameter_list")[0]
    arguments = [append(call.node["arguments"], _COUNTERS) for call in program.callers(function)]
    return [append(parameters, f"uint32_t* {_COUNTERS}"), *arguments]


def _indent_within(node: Node) -> str:
    return node.file.indent_at(node.start) + _INDENT


def _probe_lines(probe: Probe, number: int, aim: Aim) -> list[str]:
    """Returns the code of one probe: a printf that labels it, and a dump if it has a tensor."""
    label = f"probe={number} desc={probe.desc} line={probe.call.node.location.line} tile={aim.tile}"
    values = []
    for scalar in probe.scalars:
        conversion, cast = ("%f", "float") if scalar.is_real else ("%ld", "int64_t")
        label += f" {scalar.name}={conversion}"
        values.append(f"static_cast<{cast}>({scalar.code})")

    lines = []
    reads_memory = probe.tensor or any("GetValue" in scalar.code for scalar in probe.scalars)
    if reads_memory and not probe.is_synchronised:
        lines.append("AscendC::PipeBarrier<PIPE_ALL>();")
    if probe.tensor:
        start = f"probeSize >= {aim.offset + DUMP_SIZE} ? {aim.offset} : 0" if aim.offset else "0"
        lines.append(f"const uint32_t probeSize = {probe.tensor}.GetSize(), {START_VARIABLE} = {start};")
        label += " start=%u size=%u"
        values += [START_VARIABLE, "probeSize"]
    arguments = ", ".join([f'"{label}\\n"', *values])
    lines.append(f"AscendC::printf({arguments});")
    if probe.tensor:
        lines.append(f"AscendC::DumpTensor({probe.tensor}[{START_VARIABLE}], {probe.desc}, {DUMP_SIZE});")

    core = aim.core if aim.cube is None else f"(g_coreType == AscendC::AIC ? {aim.cube} : {aim.core})"
    condition = f"AscendC::GetBlockIdx() == {core} && {_COUNTERS}[{number}]++ == {aim.tile}"
    return [f"if ({condition}) {{", *(_INDENT + line for line in lines), "}"]


def _insert_before(file: SourceFile, offset: int, indent: str, lines: list[str]) -> Edit:
    """Puts the lines at the end of the line above or, if code precedes the offset on its own line, at the offset."""
    start = file.line_start(offset)
    if start == 0 or file.text[start:offset].strip():
        return _marked(file, offset, indent, lines, splits_line=True)
    return _marked(file, file.line_end(start - 1), indent, lines, splits_line=False)


def _insert_after(file: SourceFile, offset: int, indent: str, lines: list[str]) -> Edit:
    """Puts the lines at the end of this line or, if code follows the offset there, at the offset."""
    end = file.line_end(offset)
    rest = file.text[offset:end].strip()
    if rest and not rest.startswith("//"):
        return _marked(file, offset, indent, lines, splits_line=True)
    return _marked(file, end, indent, lines, splits_line=False)


def _marked(file: SourceFile, offset: int, indent: str, lines: list[str], splits_line: bool) -> Edit:
    body = [f"#ifdef {MACRO}  {_MARK}", *(indent + line for line in lines), f"#endif  {_MARK}"]
    text = file.newline + file.newline.join(body)
    if splits_line:
        text += f" (splits a line){file.newline}"
    return Edit(file.path, offset, offset, text)
