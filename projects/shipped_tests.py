"""The tests that libraries of registered operators ship, where those are no pytest files.

A benchmark's task has a `validation/` folder: a binding, two models and a table of cases. The vendor's open libraries
have a `golden.py` with tables of cases, and programs that call each operator through aclnn.
"""

from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

from ..core.operator import GoldenTest, Operator, TaskTest, Unit
from ..instrument.cpp.syntax import parse
from .aclnn_callers import BindingCode, aclnn_names_in, borrowed_interfaces, interfaces_for
from .bindings import bindings_in, module_in
from .folders import is_for_another_chip
from .tree import Tree

_VALIDATION = "validation"
_BINDING, _MODELS, _CASES = "pybind.cpp", "module.py", "test_cases.csv"
_HELPER = "pytorch_npu_helper.hpp"
# An answer lies at most this far below its task, as in `answer/0`.
_DEEPEST_ANSWER = 2
_GOLDEN_MARKS = (b"__golden__", b"__spec__", b"register_golden")
_TABLE_MARKS = (b"input_shapes", b"stc_inputs")


def task_of(folder: Path) -> Path | None:
    """Returns the benchmark's task that this operator is an answer to, if it is one."""
    for task in (folder, *folder.parents[:_DEEPEST_ANSWER]):
        if all((task / _VALIDATION / name).is_file() for name in (_BINDING, _MODELS, _CASES)):
            return task
    return None


def task_binding(tree: Tree, task: Path, definition: str, kernel_name: str) -> BindingCode:
    """Returns the task's binding, with the names that the benchmark's build puts in for its placeholders."""
    path = task / _VALIDATION / _BINDING
    substitutions = (("aclnnCustomOp", f"aclnn{definition}"), ("custom_pybind_api", kernel_name))
    text = tree.read(path)
    for placeholder, name in substitutions:
        text = text.replace(placeholder.encode(), name.encode())
    file = parse(tree.relative(path), text)
    # The build copies one of its helpers beside the binding. That for msopgen projects is its default.
    helpers = sorted(tree.root.glob(f"libs/*/*/{_VALIDATION}/{_HELPER}"), key=lambda one: "msopgen" not in one.parts)
    unit = tree.unit(path, [path.parent, *(helper.parent for helper in helpers[:1])])
    return BindingCode(
        names=tuple(binding.name for binding in bindings_in(file, path)),
        units=(replace(unit, substitutions=substitutions),),
        module=module_in(file),
        aclnn_calls=aclnn_names_in(tree, [path]) | {f"aclnn{definition}"},
    )


def task_test(tree: Tree, task: Path) -> TaskTest:
    """Returns the test in the task's `validation/`."""
    folder = task / _VALIDATION
    inputs = folder / "prepare_inputs.py"
    settings = next((path for parent in task.parents if (path := parent / "base_config.yaml").is_file()), None)
    return TaskTest(
        models=tree.relative(folder / _MODELS),
        inputs=tree.relative(inputs if inputs.is_file() else folder / _MODELS),
        cases=tree.relative(folder / _CASES),
        settings=tree.relative(settings) if settings else None,
    )


def golden_test_of(tree: Tree, folder: Path, definition: str, unit_of: Callable[[Path], Unit]) -> GoldenTest | None:
    """Returns what the operator's `tests/` and `examples/` have, unless that is nothing."""
    python = tree.code_under(folder / "tests", (".py",))
    golden = tree.containing(python, *_GOLDEN_MARKS) or [path for path in python if path.name == "golden.py"]
    plugins = [*golden[:1], *(path for path in tree.containing(python, b"__input__") if path not in golden[:1])]
    tables = [path for path in tree.code_under(folder / "tests", (".csv",)) if _is_table_of_kernel_cases(tree, path)]
    own_tables = [path for path in tables if not is_for_another_chip(path.relative_to(folder), tree.architecture)]
    programs = tree.containing(tree.code_under(folder / "examples"), b"GetWorkspaceSize")
    examples = [
        path
        for path in tree.containing(programs, b"main(")
        if not is_for_another_chip(path.relative_to(folder), tree.architecture)
    ]
    if not examples and not (golden and tables):
        return None
    calls = aclnn_names_in(tree, examples)
    interfaces = interfaces_for(tree, folder, calls) or borrowed_interfaces(tree, folder, definition, calls)
    return GoldenTest(
        plugins=tuple(map(tree.relative, plugins)) if golden else (),
        tables=tuple(map(tree.relative, own_tables or tables)),
        are_tables_borrowed=not own_tables,
        examples=tuple(map(unit_of, examples)),
        interfaces=tuple(map(unit_of, interfaces)),
    )


def shipped_files(operator: Operator) -> list[str]:
    """Returns the files that the operator's default test is made of, if it is of one of these kinds."""
    shipped = operator.default_test
    if isinstance(shipped, TaskTest):
        return [shipped.models, shipped.inputs, shipped.cases, *filter(None, [shipped.settings])]
    if isinstance(shipped, GoldenTest):
        return [*shipped.plugins, *shipped.tables, *(unit.path for unit in (*shipped.examples, *shipped.interfaces))]
    return []


def _is_table_of_kernel_cases(tree: Tree, path: Path) -> bool:
    heading = tree.read(path).partition(b"\n")[0]
    return any(mark in heading for mark in _TABLE_MARKS)
