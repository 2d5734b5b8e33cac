"""Puts printf and DumpTensor probes into a kernel, under `#ifdef DEBUG_PRECISION`, and takes them out again."""

import re
from collections import defaultdict
from dataclasses import dataclass

from ..core.operator import Sources
from . import api
from .edits import Edit, apply, end_with_comment
from .flow import LOOPS, storage_of
from .program import Program
from .syntax import Call, Node

MACRO = "DEBUG_PRECISION"
DUMP_SIZE = 32  # elements; a whole number of blocks in every type
_MARK = "// ascend-precision probe"
_COUNTERS = "precisionProbeHits"
# A probe in the middle of a line also brought the line break after it.
_INSERTED = re.compile(
    rf"\r?\n#ifdef {MACRO}  {_MARK}\r?\n.*?#endif  {_MARK}(?: \(splits a line\)\r?\n)?".encode(), re.DOTALL
)


@dataclass(frozen=True)
class Probe:
    desc: int  # 0 after copy-in, 1 within compute, 2 before copy-out
    call: Call
    tensor: Node | str
    needs_barrier: bool = False

    @property
    def name(self) -> str:
        return self.tensor if isinstance(self.tensor, str) else self.tensor.code


@dataclass(frozen=True)
class Aim:
    core: int = 0
    tile: int = 0
    offset: int = 0  # elements into each tensor that is long enough; a multiple of DUMP_SIZE keeps it aligned


def plan_probes(program: Program) -> list[Probe]:
    """In source order within each kind. Only where the probe can tell one tile from the next."""
    probes = []
    for copy in api.copies(program):
        if copy.direction == "out":
            probes.append(Probe(2, copy.call, copy.local))
        elif not (dequeues := _dequeues(program, copy.local)):
            probes.append(Probe(0, copy.call, copy.local, needs_barrier=True))
        else:
            probes += [Probe(0, call, name) for call, name in dequeues]
    probes += [Probe(1, v.call, v.tensors[0]) for v in api.vector_calls(program)]
    placeable = [p for p in probes if p.call.node.statement.in_block and _counter_home(program, p.call.node)]
    unique = {(probe.desc, probe.call): probe for probe in placeable}
    return sorted(unique.values(), key=lambda probe: probe.desc)


def _dequeues(program: Program, tensor: Node) -> list[tuple[Call, str]]:
    queues, found = storage_of(program, tensor), []
    for call in program.kernel_calls:
        if call.name == "DeQue" and call.receiver and call.node.parent and storage_of(program, call.receiver) & queues:
            target = call.node.parent.get("declarator") or call.node.parent.get("left")
            found += [(call, target.name)] if target else []
    return found


def _counter_home(program: Program, node: Node) -> Node | None:
    """The body that declares the visit counters: a device has no static variables."""
    function = program.function_of(node)
    if function is None or "static" in function.node.text.partition("(")[0].split():
        return None
    if function.owner:
        return program.class_body(function.owner)
    return function.node["body"] if node.enclosing(*LOOPS) or not program.callers(function) else None


def insert_probes(program: Program, probes: list[Probe], aim: Aim) -> Sources:
    """The program must be free of probes. A probe's number is its position in `probes`."""
    edits, homes = [], defaultdict(list)
    for number, probe in enumerate(probes):
        home = _counter_home(program, probe.call.node)
        assert home is not None
        statement = probe.call.node.statement
        lines = _probe_lines(probe, number, f"{_COUNTERS}[{len(homes[home])}]", aim)
        homes[home].append(probe)
        anchor = _preceding(statement) if probe.desc == 2 else statement
        edits.append(_block(anchor, statement.file.indent_at(statement.start), lines, anchor is statement.parent))
    counters = []
    for home, held in homes.items():
        declaration = f"{'mutable ' * (home.kind != 'compound_statement')}uint32_t {_COUNTERS}[{len(held)}] = {{}};"
        counters.append(_block(home, home.file.indent_at(home.start) + "    ", [declaration], at_opening=True))
    return apply(program.sources, counters + edits)


def _preceding(statement: Node) -> Node:
    """The statement before, or the block itself."""
    assert statement.parent is not None
    position = statement.parent.children.index(statement)
    return statement.parent.children[position - 1] if position else statement.parent


def _probe_lines(probe: Probe, number: int, counter: str, aim: Aim) -> list[str]:
    tensor = probe.tensor if isinstance(probe.tensor, str) else " ".join(probe.tensor.text.split())
    start = f"{tensor}.GetSize() >= {aim.offset + DUMP_SIZE} ? {aim.offset} : 0" if aim.offset else "0"
    label = f"probe={number} desc={probe.desc} line={probe.call.node.location.line} tile={aim.tile}"
    return [
        f"if (AscendC::GetBlockIdx() == {aim.core} && {counter}++ == {aim.tile}) {{",
        *["    AscendC::PipeBarrier<PIPE_ALL>();"] * probe.needs_barrier,
        f"    const uint32_t probeStart = {start};",
        f'    AscendC::printf("{label} start=%u size=%u\\n", probeStart, {tensor}.GetSize());',
        f"    AscendC::DumpTensor({tensor}[probeStart], {probe.desc}, {DUMP_SIZE});",
        "}",
    ]


def _block(anchor: Node, indent: str, lines: list[str], at_opening: bool) -> Edit:
    """Goes after the anchor, or just inside its opening brace."""
    file = anchor.file
    point = Node(file, "point", anchor.start, anchor.start + 1 if at_opening else anchor.end, None)
    if file.text[point.end - 1] == "\n":  # a preprocessor line includes its line break
        point.end -= len(file.newline)
    end = end_with_comment(point)
    body = [f"#ifdef {MACRO}  {_MARK}", *(indent + line for line in lines), f"#endif  {_MARK}"]
    text = file.newline + file.newline.join(body) + (f" (splits a line){file.newline}" if end is None else "")
    return Edit(file.path, end or point.end, end or point.end, text)


def remove_probes(sources: Sources) -> Sources:
    return {path: _INSERTED.sub(b"", data) for path, data in sources.items()}


def with_probes_enabled(sources: Sources, before: Sources) -> Sources:
    """Defines the macro in the files that changed, for a build of our own."""
    header = f"#ifndef {MACRO}\n#define {MACRO}\n#endif\n#line 1\n".encode()
    return {
        path: data if data == before[path] else header + data.removeprefix(b"\xef\xbb\xbf")
        for path, data in sources.items()
    }
