"""A failing case as a Python file: the script that users edit, and the reproducer of a shrunk case."""

import ast
import json
import os
import re
import sys
from dataclasses import replace
from pathlib import Path

from ...core.case import CaseCode, InputChange, Shape
from ...core.errors import NotChecked
from ...core.evidence import Evidence
from ...core.operator import Operator
from ...core.trial import Backend, Trial
from ...projects.discovery import script_path
from ..files.output import OUTPUT_FOLDER, save_outputs
from ..files.writing import write_together
from ..render.templating import render
from ..report.model import Report

_OWN_IMPORTS = ("torch", "torch_npu", "pytest", "numpy")


def write_debug_script(backend: Backend, evidence: Evidence) -> str:
    """Returns its path within the project."""
    operator, path = backend.operator, script_path(backend.operator)
    about = (
        f"A case of {operator.name} to experiment with, from\n{evidence.case.test}\n\n"
        "Edit make_inputs() and reference(). `ascend-precision debug` runs this file with the other tests, and\n"
        f"prefers its case. To run it alone with no NPU:\n\n    ascend-precision run -- python {path}"
    )
    text = case_file(backend, evidence, None, about, Path(path).parent)
    if text is None:
        raise NotChecked(
            f"No script was written: {evidence.case.test} makes no comparison with a tensor that could be followed. "
            "Give a reference with --reference."
        )
    (operator.project / path).parent.mkdir(exist_ok=True)
    write_together({operator.project / path: text.encode()})
    return path


def save_reproducer(backend: Backend, evidence: Evidence, report: Report) -> None:
    """Of the smallest shape that fails, if the shape experiment has found one."""
    if evidence.shrunk is None or all(outcome.status == "invalid" for outcome in evidence.by_shape.values()):
        return
    operator, shape, neighbour = backend.operator, evidence.shrunk.smallest, evidence.shrunk.neighbour
    name = f"test_{re.sub(r'[^A-Za-z0-9_]', '_', operator.name)}_reproducer.py"
    folder = Path(OUTPUT_FOLDER, operator.name)
    about = (
        f"The smallest failing case of {operator.name} that was found, shrunk from\n{evidence.case.test}\n\n"
        + f"{list(shape)} fails, and {list(neighbour or ())} passes.\n" * bool(neighbour)
        + f"Run it with pytest on a device or, with none:\n\n    ascend-precision run -- pytest {folder / name}"
    )
    if text := case_file(backend, evidence, shape, about, folder):
        save_outputs(operator.project, report, {"reproducer": (name, text.encode())})


def case_file(backend: Backend, evidence: Evidence, shape: Shape | None, about: str, folder: Path) -> str | None:
    """Inputs are drawn at random where that fails in the same way, since such a file is short and easy to edit."""
    case, code = evidence.case, None
    if case.no_reference is None:
        drawn = InputChange("drawn", shape)
        (outcome,) = backend.replay(backend.sources, case, [Trial(inputs=drawn)])
        if outcome.passed if evidence.baseline.passed else outcome.fails_like(evidence.baseline):
            code = backend.case_code(case, drawn, folder)
    code = code or backend.case_code(case, InputChange(shape=shape), folder)
    return code and rendered(backend.operator, code, about, Path(case.test.partition("::")[0]), folder)


def rendered(
    subject: Operator | str, code: CaseCode, about: str, test: Path = Path(), folder: Path = Path(), device: str = "npu"
) -> str:
    """Of an operator that `test` loads, or of a torch function by its name."""
    loading = list(code.helpers)
    if isinstance(subject, Operator):
        loading[:0] = ["import torch_npu  # noqa: F401", *_loading_lines(subject.project, test, folder)]
        # Only the emulator makes a pybind11 module's functions operators of torch.
        if subject.module and f"torch.ops.{subject.module}." in code.call:
            code = replace(code, call=code.call.replace(f"torch.ops.{subject.module}.", f"{subject.module}."))
            loading.insert(1, f"import {subject.module}")
    return render(
        "case.py",
        docstring=about,
        code=code,
        names=", ".join(code.names) + "," * (len(code.names) == 1),
        function=re.sub(r"\W", "_", subject if isinstance(subject, str) else subject.name),
        uses_file=any("runpy" in line for line in code.reference or ()),
        loading=loading,
        device=json.dumps(device),
    )


def _loading_lines(project: Path, test: Path, folder: Path) -> list[str]:
    """The statements with which the test makes the operator known to torch: its imports, and any load_library."""
    try:
        body = ast.parse((project / test).read_bytes()).body
    except (OSError, SyntaxError, ValueError):
        return []
    body = [statement for statement in body if not isinstance(statement, ast.ClassDef) and not _is_test(statement)]
    kept = [s for s in body if "load_library" in ast.unparse(s) or _imports_a_package(s, project / test.parent)]
    for statement in kept:  # which grows meanwhile
        used = {node.id for node in ast.walk(statement) if isinstance(node, ast.Name)} - {"torch"}
        kept += [other for other in body if other not in kept and used & _defined_by(other)]
        if isinstance(statement, ast.FunctionDef):
            kept += [s for s in body if s not in kept and ast.unparse(s).startswith(f"{statement.name}(")]
    lines = [ast.unparse(s) + "  # noqa: F401" * isinstance(s, ast.Import | ast.ImportFrom) for s in body if s in kept]
    if folder != test.parent and any("__file__" in line for line in lines):
        original = f"os.path.join(os.path.dirname(__file__), {os.path.relpath(test, folder)!r})"
        return [
            "import os",
            f"TEST_FILE = os.path.abspath({original})",
            *(x.replace("__file__", "TEST_FILE") for x in lines),
        ]
    return lines


def _is_test(statement: ast.stmt) -> bool:
    is_main = isinstance(statement, ast.If) and "__name__" in ast.unparse(statement.test)
    return is_main or (isinstance(statement, ast.FunctionDef) and statement.name.startswith("test"))


def _imports_a_package(statement: ast.stmt, beside: Path) -> bool:
    if not isinstance(statement, ast.Import | ast.ImportFrom | ast.Try):
        return False
    modules = [alias.name for node in ast.walk(statement) if isinstance(node, ast.Import) for alias in node.names]
    modules += [n.module for n in ast.walk(statement) if isinstance(n, ast.ImportFrom) and n.module and not n.level]
    roots = {module.partition(".")[0] for module in modules} - {*_OWN_IMPORTS, *sys.stdlib_module_names}
    return any(not (beside / f"{root}.py").exists() for root in roots)


def _defined_by(statement: ast.stmt) -> set[str]:
    if isinstance(statement, ast.FunctionDef):
        return {statement.name}
    nodes = list(ast.walk(statement))
    imported = {(node.asname or node.name).partition(".")[0] for node in nodes if isinstance(node, ast.alias)}
    return imported | {node.id for node in nodes if isinstance(node, ast.Name) and isinstance(node.ctx, ast.Store)}
