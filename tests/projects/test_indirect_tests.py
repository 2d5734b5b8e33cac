"""Tests that reach the example's operator through its package, a fixture or a main block."""

from pathlib import Path

import pytest
from ascend_precision.debugger.target.lookup import find_operator
from ascend_precision.debugger.target.options import Target
from ascend_precision.projects.discovery import test_files as find_tests
from support.projects import Project

OP = "leaky_gate"
PRELUDE = """
import pytest, torch, example_ops
def pair(size):
    x = torch.ones(size)
    return torch.ops.npu.leaky_gate(x.npu(), x.npu(), 0.5).cpu(), x
"""
WRAPPERS = """
import torch
def gated(x, gate): return torch.ops.npu.leaky_gate(x, gate, 0.5)
class Gate(torch.autograd.Function):
    @staticmethod
    def forward(context, x, gate): return gated(x, gate)
gate_of = Gate.apply
def run(x): return torch.ops.npu.softplus(x)
"""
SHARED = {
    "tests/test_function.py": ("import example_ops\ndef test_it(): example_ops.gated(1, 2)", True),
    "tests/test_class.py": ("from example_ops.api import gate_of as f\ndef test_it(): f(1, 2)", True),
    "tests/test_by_name.py": ("import torch\ndef test_it(): getattr(torch.ops.npu, 'leaky_gate')()", True),
    "tests/test_fixture.py": ("def test_it(operator): operator()", True),
    "python/example_ops/tests/test_inner.py": ("from ..api import Gate\ndef test_it(): Gate.apply()", True),
    "tests/test_sibling.py": ("import example_ops\ndef test_it(): example_ops.run(1)", False),
    "tests/test_namesake.py": ("import other\ndef test_it(): other.gated(1, 2)", False),
}


def _found(project: Project):
    return {file.path: file for file in find_tests(find_operator(Target(OP, project.root)))}


def test_tests_are_found_through_the_projects_wrappers(project):
    fixture = "import pytest, example_ops\n@pytest.fixture\ndef operator(): return example_ops.gated"
    files = {name: text for name, (text, _) in SHARED.items()}
    for name, text in (files | {"python/example_ops/api.py": WRAPPERS, "tests/conftest.py": fixture}).items():
        (project.root / name).parent.mkdir(exist_ok=True)
        (project.root / name).write_text(text)
    own = str(project.test_file(OP).relative_to(project.root))
    assert set(_found(project)) == {own, *(name for name, (_, is_ours) in SHARED.items() if is_ours)}


@pytest.mark.parametrize(
    ("block", "does_more"),
    [
        ("pytest.main([__file__])", False),
        ("test_it(); print('done')", False),
        ("for test in (test_it,): test()", False),
        ("test_it(5000)", True),
        ("SIZE = 5000; test_it()", True),
        ("main()", True),
        ("assert torch.allclose(*pair(7))", True),
    ],
)
def test_a_main_block_is_run_if_it_does_more_than_pytest(project, block, does_more):
    tests = "SIZE = 1\ndef test_it(size=0): pair(size or SIZE)\ndef main(): test_it(9)\n"
    project.test_file(OP).write_text(f"{PRELUDE}{tests}if __name__ == '__main__':\n    {block}\n")
    ((path, file),) = _found(project).items()
    assert (Path(path).name, file.has_main_block) == (f"test_{OP}.py", does_more)
