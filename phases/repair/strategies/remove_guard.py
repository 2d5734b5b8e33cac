"""The work stands under a macro that the build does not define, so nothing is written."""

from collections.abc import Iterator

from ....core.kinds.host import DISPATCH
from ....core.messages import say
from ....instrument.cpp.byte_view import readable
from ....instrument.cpp.syntax import SourceFile
from ....instrument.probes import MACRO
from ....instrument.rewrite.edits import Edit
from ..candidate import Candidate, Situation


def propose(situation: Situation) -> Iterator[Candidate]:
    """Yields the removal of each `#if` within a function that has no `#else`, if the kernel stored nothing."""
    program, evidence = situation.program, situation.evidence
    if evidence.stopped or evidence.baseline.stored_bytes:
        return
    for file in (*program.kernel_files, *program.host_files):
        for guard in file.root.find("preproc_if", "preproc_ifdef"):
            if not program.function_of(guard) or "alternative" in guard.fields:
                continue
            directive = " ".join(readable(file.text[guard.start : file.line_end(guard.start)]).split())
            if "ifndef" in directive or MACRO in directive:
                continue  # its code is compiled, or is one of our probes
            yield Candidate(
                DISPATCH,
                guard.location,
                say("The code under `{guard}` is not compiled, so nothing writes the output.", guard=directive),
                say("Remove the guard, or else define its macro in the build."),
                (_remove_line(file, guard.start), _remove_line(file, guard.end - 1)),
            )


def _remove_line(file: SourceFile, offset: int) -> Edit:
    return Edit(file.path, file.line_start(offset), file.line_end(offset) + len(file.newline), "")
