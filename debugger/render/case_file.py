"""A case as a Python file that needs only torch and the operator."""

import ast
import json
import os
import re
import sys
from dataclasses import replace
from pathlib import Path

from ...core.case import CaseCode
from ...core.messages import Message
from ...core.operator import Operator
from .templating import render

# A case file imports these itself, or does without them.
_OWN_IMPORTS = ("torch", "torch_npu", "pytest", "numpy")


def render_case(
    subject: Operator | str,
    code: CaseCode,
    about: Message,
    test: Path = Path(),
    folder: Path = Path(),
    device: str = "npu",
) -> str:
    """Returns the text of a file in `folder`, for an operator that `test` loads or for a torch function by its name."""
    loading = []
    if isinstance(subject, Operator):
        loading.append("import torch_npu  # noqa: F401")
        # Only the emulator makes a pybind11 module's functions operators of torch.
        as_operators = f"torch.ops.{subject.module}."
        if subject.module and as_operators in code.call:
            code = replace(code, call=code.call.replace(as_operators, f"{subject.module}."))
            loading.append(f"import {subject.module}")
        loading += _loading_lines(subject.project, test, folder)
    names = ", ".join(code.names)
    if len(code.names) == 1:
        names += ","
    return render(
        "case.py",
        about=about,
        code=code,
        names=names,
        function=re.sub(r"\W", "_", subject if isinstance(subject, str) else subject.name),
        uses_file=any("runpy" in line for line in code.reference or ()),
        loading=[*loading, *code.helpers],
        device=json.dumps(device),
    )


def _loading_lines(project: Path, test: Path, folder: Path) -> list[str]:
    """Returns the statements with which the test makes the operator known to torch, for a file in `folder`."""
    try:
        body = ast.parse((project / test).read_bytes()).body
    except (OSError, SyntaxError, ValueError):
        return []
    lines = []
    for statement in _loading_statements(body, project / test.parent):
        line = ast.unparse(statement)
        if isinstance(statement, ast.Import | ast.ImportFrom):
            line += "  # noqa: F401"
        lines.append(line)
    if folder == test.parent or not any("__file__" in line for line in lines):
        return lines
    # The test finds things from its own place, which the new file does not share.
    original = f"os.path.join(os.path.dirname(__file__), {os.path.relpath(test, folder)!r})"
    moved = [line.replace("__file__", "TEST_FILE") for line in lines]
    return ["import os", f"TEST_FILE = os.path.abspath({original})", *moved]


def _loading_statements(body: list[ast.stmt], test_folder: Path) -> list[ast.stmt]:
    """Picks the imports of packages and any load_library, with all that they need, in the file's order."""
    body = [statement for statement in body if not _belongs_to_the_tests(statement)]
    waiting = [
        statement
        for statement in body
        if "load_library" in ast.unparse(statement) or _imports_a_package(statement, test_folder)
    ]
    kept = set()
    while waiting:
        statement = waiting.pop()
        if statement in kept:
            continue
        kept.add(statement)
        used = {node.id for node in ast.walk(statement) if isinstance(node, ast.Name)} - {"torch"}
        waiting += [other for other in body if used & _names_defined_by(other)]
        if isinstance(statement, ast.FunctionDef):  # it loads nothing until it is called
            waiting += [other for other in body if ast.unparse(other).startswith(f"{statement.name}(")]
    return [statement for statement in body if statement in kept]


def _belongs_to_the_tests(statement: ast.stmt) -> bool:
    """Tells whether it is a class, a test function or the main block."""
    if isinstance(statement, ast.FunctionDef):
        return statement.name.startswith("test")
    if isinstance(statement, ast.If):
        return "__name__" in ast.unparse(statement.test)
    return isinstance(statement, ast.ClassDef)


def _imports_a_package(statement: ast.stmt, test_folder: Path) -> bool:
    """Tells whether it imports something that may be the operator's package, and is no helper beside the test."""
    if not isinstance(statement, ast.Import | ast.ImportFrom | ast.Try):
        return False
    modules = []
    for node in ast.walk(statement):
        if isinstance(node, ast.Import):
            modules += [alias.name for alias in node.names]
        elif isinstance(node, ast.ImportFrom) and node.module and not node.level:
            modules.append(node.module)
    roots = {module.partition(".")[0] for module in modules} - {*_OWN_IMPORTS, *sys.stdlib_module_names}
    return any(not (test_folder / f"{root}.py").exists() for root in roots)


def _names_defined_by(statement: ast.stmt) -> set[str]:
    if isinstance(statement, ast.FunctionDef):
        return {statement.name}
    names = set()
    for node in ast.walk(statement):
        if isinstance(node, ast.alias):
            names.add((node.asname or node.name).partition(".")[0])
        elif isinstance(node, ast.Name) and isinstance(node.ctx, ast.Store):
            names.add(node.id)
    return names
