"""Writes probes into a kernel, and takes them out again. Every byte that is added lies between two marks."""

import re
from dataclasses import dataclass

from ...core.operator import Sources
from ..cpp.program import Program
from ..cpp.syntax import Node, SourceFile
from ..rewrite.edits import Edit, apply, with_preamble
from . import MACRO
from .counters import Counters
from .plan import Probe, needs_braces

DUMP_SIZE = 32  # elements; a whole number of blocks in every type
_MARK = "// ascend-precision probe"
_COUNTERS = "precisionProbeHits"
# A probe in the middle of a line also brought the line break after it.
_INSERTED = re.compile(
    rf"\r?\n#ifdef {MACRO}  {_MARK}\r?\n.*?#endif  {_MARK}(?: \(splits a line\)\r?\n)?".encode(), re.DOTALL
)


@dataclass(frozen=True)
class Aim:
    core: int = 0
    tile: int = 0
    offset: int = 0  # elements into each tensor that is long enough; a multiple of DUMP_SIZE keeps it aligned


def insert_probes(program: Program, probes: list[Probe], aim: Aim) -> Sources:
    """The program must be free of probes. A probe's number is its position in `probes`."""
    sides: dict[Node, tuple[list[str], list[str]]] = {}
    for number, probe in enumerate(probes):
        sides.setdefault(probe.statement, ([], []))[probe.is_after].extend(_probe_lines(probe, number, aim))
    edits = _counter_edits(program, probes)
    for statement, (before, after) in sorted(sides.items(), key=lambda entry: entry[0].start):
        if needs_braces(statement):
            before, after = ["{", *before], [*after, "}"]
        file, indent = statement.file, statement.file.indent_at(statement.start)
        edits += [_before(file, statement.start, indent, before)] if before else []
        edits += [_after(file, statement.end, indent, after)] if after else []
    return apply(program.sources, edits)


def _counter_edits(program: Program, probes: list[Probe]) -> list[Edit]:
    edits, declaration = [], f"uint32_t {_COUNTERS}[{len(probes)}] = {{}};"
    for function, keeping in Counters(program).needed_by([probe.call.node for probe in probes]).items():
        file, indent = function.node.file, function.node.file.indent_at(function.node.start) + "    "
        if keeping == "local":
            edits.append(_after(file, function.node["body"].start + 1, indent, [declaration]))
        elif keeping == "member" and (body := program.class_body(function.owner, function.node)):
            indent = body.file.indent_at(body.start) + "    "
            edits.append(_before(body.file, body.end - 1, indent, [f"mutable {declaration}"]))
        else:
            lists = [(function.node["declarator"].find("parameter_list")[0], f"uint32_t* {_COUNTERS}")]
            lists += [(call.node["arguments"], _COUNTERS) for call in program.callers(function)]
            edits += [_before(n.file, n.end - 1, indent, [", " * bool(n.children) + text]) for n, text in lists]
    return list(dict.fromkeys(edits))


def _probe_lines(probe: Probe, number: int, aim: Aim) -> list[str]:
    label = f"probe={number} desc={probe.desc} line={probe.call.node.location.line} tile={aim.tile}"
    fields = [(f"{s.name}={'%f' if s.is_real else '%ld'}", s.is_real, s.code) for s in probe.scalars]
    values = [f"static_cast<{'float' if is_real else 'int64_t'}>({code})" for _, is_real, code in fields]
    label, tensor = " ".join([label, *(text for text, *_ in fields)]), probe.tensor
    reads_memory = tensor or any("GetValue" in scalar.code for scalar in probe.scalars)
    lines = ["AscendC::PipeBarrier<PIPE_ALL>();"] * bool(reads_memory and not probe.is_synchronised)
    if tensor:
        start = f"probeSize >= {aim.offset + DUMP_SIZE} ? {aim.offset} : 0" if aim.offset else "0"
        lines += [f"const uint32_t probeSize = {tensor}.GetSize(), probeStart = {start};"]
        label, values = f"{label} start=%u size=%u", [*values, "probeStart", "probeSize"]
    lines += [f'AscendC::printf("{label}\\n"{"".join(f", {value}" for value in values)});']
    lines += [f"AscendC::DumpTensor({tensor}[probeStart], {probe.desc}, {DUMP_SIZE});"] * bool(tensor)
    condition = f"AscendC::GetBlockIdx() == {aim.core} && {_COUNTERS}[{number}]++ == {aim.tile}"
    return [f"if ({condition}) {{", *(f"    {line}" for line in lines), "}"]


def _before(file: SourceFile, offset: int, indent: str, lines: list[str]) -> Edit:
    start = file.line_start(offset)
    if start == 0 or file.text[start:offset].strip():
        return _block(file, offset, indent, lines, splits=True)
    return _block(file, file.line_end(start - 1), indent, lines, splits=False)


def _after(file: SourceFile, offset: int, indent: str, lines: list[str]) -> Edit:
    end = file.line_end(offset)
    rest = file.text[offset:end].strip()
    splits = bool(rest) and not rest.startswith("//")
    return _block(file, offset if splits else end, indent, lines, splits)


def _block(file: SourceFile, offset: int, indent: str, lines: list[str], splits: bool) -> Edit:
    body = [f"#ifdef {MACRO}  {_MARK}", *(indent + line for line in lines), f"#endif  {_MARK}"]
    text = file.newline + file.newline.join(body) + f" (splits a line){file.newline}" * splits
    return Edit(file.path, offset, offset, text)


def remove_probes(sources: Sources) -> Sources:
    return {path: _INSERTED.sub(b"", data) for path, data in sources.items()}


def with_probes_enabled(sources: Sources, before: Sources) -> Sources:
    """Defines the macro in the files that changed, since a project's build may take no flags from outside."""
    header = f"#ifndef {MACRO}\n#define {MACRO}\n#endif\n"
    return {path: data if data == before[path] else with_preamble(data, header) for path, data in sources.items()}
