"""Which test files an operator has, how each is run, and what --test selects."""

from dataclasses import replace

import pytest
from ascend_precision.core.errors import NotChecked
from ascend_precision.projects import discovery
from ascend_precision.projects.default_tests import DefaultTestOptions
from support.trees import SAMPLES, copy_sample, extension_files, only_operator, write_tree

OWN = "csrc/ops/scale/test"
CALL = "torch.ops.npu.scale(x)"
TEST = f"def test_it(): {CALL}\n"
MAIN = 'if __name__ == "__main__":\n    '


def operator_with(root, files):
    return only_operator(write_tree(root.resolve(), extension_files("scale") | files))


def paths(files):
    return [file.path for file in files]


def test_its_own_files_come_first_and_shared_ones_must_call_it(tmp_path):
    files = {f"{OWN}/test_scale.py": TEST, "tests/test_all.py": TEST, "tests/test_other.py": "def test_it(): pass"}
    files |= {"python/kit/tests/test_kit.py": TEST, "docs/tests/test_page.py": TEST, f"{OWN}/conftest.py": TEST}
    found = discovery.test_files(operator_with(tmp_path, files))
    assert [(file.path, file.is_own) for file in found] == [
        (f"{OWN}/test_scale.py", True),
        ("python/kit/tests/test_kit.py", False),
        ("tests/test_all.py", False),
    ]


def test_beside_a_test_a_script_counts_only_if_it_compares(tmp_path):
    scripts = {f"{OWN}/bench.py": f"{MAIN}{CALL}", f"{OWN}/check.py": f"{MAIN}torch.allclose({CALL}, x)"}
    assert paths(discovery.test_files(operator_with(tmp_path, scripts))) == list(scripts)
    operator = operator_with(tmp_path, {f"{OWN}/test_scale.py": TEST})
    assert paths(discovery.test_files(operator)) == [f"{OWN}/test_scale.py", f"{OWN}/check.py"]


def test_an_extensions_own_test_counts_even_if_the_call_is_hidden(tmp_path):
    operator = operator_with(tmp_path, {f"{OWN}/test_scale.py": "def test_it(): load(NAME)(x)"})
    (file,) = discovery.test_files(operator)
    assert (file.is_direct, file.reaching) == (False, None)


@pytest.mark.parametrize(
    ("code", "is_script", "has_main_block"),
    [
        (TEST, False, False),
        (f"class Check:\n    def test_it(self): {CALL}", False, False),
        (f"assert {CALL}", True, False),
        (f"def test_size(size): {CALL}\ntest_size(8)", True, False),
        (f"{TEST}{MAIN}test_it()", False, False),
        (f"def test_it(size=1): {CALL}\n{MAIN}test_it(4096)", False, True),
        (f"{TEST}{MAIN}{CALL}", False, True),
        (f"SIZE = 1\n{TEST}{MAIN}SIZE = 4096", False, True),
    ],
)
def test_how_a_file_is_run(tmp_path, code, is_script, has_main_block):
    (file,) = discovery.test_files(operator_with(tmp_path, {f"{OWN}/test_scale.py": code}))
    assert (file.is_script, file.has_main_block) == (is_script, has_main_block)


def test_a_named_file_leaves_the_others_spare(tmp_path):
    operator = operator_with(tmp_path, {f"{OWN}/test_a.py": TEST, f"{OWN}/test_b.py": TEST})
    selection = discovery.select_tests(operator, "test_a.py::test_it", DefaultTestOptions())
    assert (paths(selection.files), paths(selection.spare)) == ([f"{OWN}/test_a.py"], [f"{OWN}/test_b.py"])
    assert selection.asks_for(f"{OWN}/test_a.py::test_it[1]")
    assert not selection.asks_for(f"{OWN}/test_a.py::test_other")
    with pytest.raises(NotChecked, match="no such file"):
        discovery.select_tests(operator, "test_c.py", DefaultTestOptions())


def test_a_test_is_generated_unless_one_of_the_users_names_the_operator(tmp_path):
    root = copy_sample("direct", tmp_path)
    selection = discovery.select_tests(only_operator(root), None, DefaultTestOptions())
    assert (paths(selection.files), selection.needs_project) == (["test_models.py"], False)
    write_tree(root, {"test_halves.py": "from _halves import run_halves\ndef test(): run_halves()"})
    assert paths(discovery.select_tests(only_operator(root), None, DefaultTestOptions()).files) == ["test_halves.py"]


def test_an_operator_without_a_test_gets_the_remedy_that_fits_it(tmp_path):
    with pytest.raises(NotChecked, match=r"no file under tests/ calls `scale`"):
        discovery.select_tests(operator_with(tmp_path, {}), None, DefaultTestOptions())
    with pytest.raises(NotChecked, match="one --input"):
        discovery.select_tests(only_operator(SAMPLES / "defined"), None, DefaultTestOptions())


@pytest.mark.parametrize(("folder", "is_essential"), [("csrc/ops/scale", True), (".", False)])
def test_beside_a_namesake_only_an_operators_own_folder_is_essential(tmp_path, folder, is_essential):
    operator = operator_with(tmp_path, {f"{folder}/tests/test_{name}.py": TEST for name in ("scale", "serving")})
    found = discovery.test_files(replace(operator, folder=folder))
    assert [file.is_essential for file in found] == [True, is_essential]
