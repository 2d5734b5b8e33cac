"""Saves a failing case as a Python file: the script that users edit, and the reproducer of a shrunk case."""

import re
from pathlib import Path

from ...core.case import InputChange, Shape
from ...core.errors import NotChecked
from ...core.evidence import Evidence
from ...core.messages import Message, listed, say
from ...core.trial import Backend, Trial
from ...projects.discovery import script_path
from ..files.output import OUTPUT_FOLDER, save_outputs
from ..files.writing import write_together
from ..render.case_file import render_case
from ..report.model import Report


def write_debug_script(backend: Backend, evidence: Evidence) -> str:
    """Writes the script beside the operator's tests, and returns its path within the project."""
    operator, path = backend.operator, script_path(backend.operator)
    about = say(
        "A case of {operator} to experiment with, from\n{test}\n\n"
        "Edit make_inputs() and reference(). `ascend-precision debug` runs this file with the other tests, and\n"
        "prefers its case. To run it alone with no NPU:\n\n    ascend-precision run -- python {path}",
        operator=operator.name,
        test=evidence.case.test,
        path=path,
    )
    text = _case_file(backend, evidence, about, Path(path).parent)
    if text is None:
        raise NotChecked(
            say(
                "No script was written: {test} makes no comparison with a tensor that could be followed. "
                "Give a reference with --reference.",
                test=evidence.case.test,
            )
        )
    (operator.project / path).parent.mkdir(exist_ok=True)
    write_together({operator.project / path: text.encode()})
    return path


def save_reproducer(backend: Backend, evidence: Evidence, report: Report) -> None:
    """Saves the smallest shape that fails, if the shape experiment has found one."""
    shrunk, operator = evidence.shrunk, backend.operator
    if shrunk is None or all(outcome.status == "invalid" for outcome in evidence.by_shape.values()):
        return
    name = f"test_{re.sub(r'[^A-Za-z0-9_]', '_', operator.name)}_reproducer.py"
    folder = Path(OUTPUT_FOLDER, operator.name)
    about = [
        say(
            "The smallest failing case of {operator} that was found, shrunk from\n{test}\n",
            operator=operator.name,
            test=evidence.case.test,
        )
    ]
    if shrunk.neighbour:
        about.append(
            say("{failing} fails, and {passing} passes.", failing=list(shrunk.smallest), passing=list(shrunk.neighbour))
        )
    about.append(
        say(
            "Run it with pytest on a device or, with none:\n\n    ascend-precision run -- pytest {path}",
            path=folder / name,
        )
    )
    if text := _case_file(backend, evidence, listed(about, "\n"), folder, shrunk.smallest):
        save_outputs(operator.project, report, {"reproducer": (name, text.encode())})


def _case_file(
    backend: Backend, evidence: Evidence, about: Message, folder: Path, shape: Shape | None = None
) -> str | None:
    """Returns the case as a file in that folder, or None if the test was not seen to compare anything.

    Inputs are drawn at random where that ends in the same way, since such a file is short and easy to edit.
    """
    case, code = evidence.case, None
    if case.no_reference is None:
        drawn = InputChange(fill="drawn", shape=shape)
        (outcome,) = backend.replay(backend.sources, case, [Trial(inputs=drawn)])
        ends_alike = outcome.passed if evidence.baseline.passed else outcome.fails_like(evidence.baseline)
        if ends_alike:
            code = backend.case_code(case, drawn, folder)
    if code is None:
        code = backend.case_code(case, InputChange(shape=shape), folder)
    if code is None:
        return None
    test_file = Path(case.test.partition("::")[0])
    return render_case(backend.operator, code, about, test_file, folder)
