"""Tells from a test file's syntax how it must be run: by pytest, as a script, or both."""

import ast
from pathlib import Path

from .python_files import last_name
from .reach import Reach

# The parameters that pytest supplies to a file which knows nothing of it.
_BUILT_IN_FIXTURES = {"self", "request", "tmp_path", "tmpdir", "capsys", "capfd", "monkeypatch", "subtests", "caplog"}


def suits_pytest(path: Path, syntax: ast.Module) -> bool:
    """Tells whether pytest would find a test here that it can run. It runs unittest classes too.

    A `test_x(argument)` whose argument nothing could supply is a script's helper.
    """
    if _test_classes(syntax):
        return True
    may_have_fixtures = b"pytest" in path.read_bytes() or any((up / "conftest.py").exists() for up in path.parents)
    for node in syntax.body:
        if isinstance(node, ast.FunctionDef) and _is_test(node):
            required = node.args.args[: len(node.args.args) - len(node.args.defaults)]
            if may_have_fixtures or all(parameter.arg in _BUILT_IN_FIXTURES for parameter in required):
                return True
    return False


def main_block(syntax: ast.Module) -> list[ast.stmt]:
    """Returns the statements under `if __name__ == "__main__"`."""
    guards = (node for node in syntax.body if isinstance(node, ast.If) and "'__main__'" in ast.unparse(node.test))
    return [statement for guard in guards for statement in guard.body]


def main_block_does_more(syntax: ast.Module, reach: Reach, leading: set[str]) -> bool:
    """Tells whether the main block uses the operator otherwise than by starting the tests that pytest runs anyway.

    `leading` are the file's names that lead to the operator.
    """
    block = ast.Module(body=main_block(syntax), type_ignores=[])
    functions = {node.name for node in ast.walk(syntax) if isinstance(node, ast.FunctionDef) and _is_test(node)}
    tests = functions | _test_classes(syntax)
    for node in ast.walk(block):
        if isinstance(node, ast.Call) and (node.args or node.keywords) and last_name(node.func) in tests & leading:
            return True  # a test gets arguments that pytest does not give it
    return reach.leads_there(block, leading - tests)


def main_block_changes_settings(syntax: ast.Module) -> bool:
    """Tells whether the main block assigns to a variable of the module, which the tests may read."""
    assignments: list[ast.stmt] = [node for node in syntax.body if isinstance(node, ast.Assign | ast.AnnAssign)]
    return not _names_assigned(assignments).isdisjoint(_names_assigned(main_block(syntax)))


def _names_assigned(statements: list[ast.stmt]) -> set[str]:
    nodes = (node for statement in statements for node in ast.walk(statement))
    return {node.id for node in nodes if isinstance(node, ast.Name) and isinstance(node.ctx, ast.Store)}


def _test_classes(syntax: ast.Module) -> set[str]:
    return {node.name for node in syntax.body if isinstance(node, ast.ClassDef) and any(map(_is_test, node.body))}


def _is_test(node: ast.stmt) -> bool:
    return isinstance(node, ast.FunctionDef) and node.name.startswith("test")
