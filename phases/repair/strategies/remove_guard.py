"""The work stands under a macro that the build does not define, so nothing is written."""

import re
from collections.abc import Iterator

from ....instrument.probes import MACRO
from ....instrument.rewrite.edits import Edit
from ..candidate import Candidate, Situation


def propose(situation: Situation) -> Iterator[Candidate]:
    program, baseline = situation.program, situation.evidence.baseline
    if situation.evidence.stopped or baseline.stored_bytes:
        return
    for file in (*program.kernel_files, *program.host_files):
        for guard in file.root.find("preproc_if", "preproc_ifdef"):
            head = file.text[guard.start : file.line_end(guard.start)]
            if not program.function_of(guard) or "alternative" in guard.fields or re.search(f"ifndef|{MACRO}", head):
                continue
            lines = [
                (file.line_start(at), file.line_end(at) + len(file.newline)) for at in (guard.start, guard.end - 1)
            ]
            message = f"The code under `{' '.join(head.split())}` is not compiled, so nothing writes the output."
            change = "Remove the guard, or else define its macro in the build."
            yield Candidate(
                "dispatch", guard.location, message, change, tuple(Edit(file.path, *span, "") for span in lines)
            )
