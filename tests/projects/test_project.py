"""Finding the root, and an operator by whatever the user calls it."""

import pytest
from ascend_precision.core.errors import NotChecked
from ascend_precision.projects.project import find_root
from support.trees import SAMPLES, extension_files, open_project, write_tree


@pytest.fixture
def root(tmp_path):
    files = extension_files("scale") | extension_files("gelu", "csrc/fast/gelu")
    return write_tree(tmp_path.resolve(), files | extension_files("gelu", "csrc/exact/gelu"))


def test_the_root_is_found_from_inside(root, monkeypatch):
    monkeypatch.chdir(root / "csrc/ops/scale/op_kernel")
    assert find_root(None) == root
    monkeypatch.chdir(SAMPLES / "direct/kernel")
    assert find_root(None) == (SAMPLES / "direct").resolve()
    with pytest.raises(NotChecked, match="is not a folder"):
        find_root(root / "absent")


@pytest.mark.parametrize("wanted", ["scale_shift", "ScaleShift", "registered/ScaleShift"])
def test_an_operator_goes_by_its_name_its_definition_and_its_path(wanted):
    assert open_project(SAMPLES).operator(wanted).name == "scale_shift"


def test_operators_of_one_name_are_called_by_their_paths(root):
    project = open_project(root)
    assert [operator.name for operator in project.operators] == ["csrc.exact.gelu", "csrc.fast.gelu", "scale"]
    assert project.operator("csrc.fast.gelu").folder == project.operator("csrc/fast/gelu").folder == "csrc/fast/gelu"


@pytest.mark.parametrize(
    ("wanted", "said"),
    [
        ("gelu", "Did you mean csrc.exact.gelu or csrc.fast.gelu"),
        ("scael", "Did you mean scale"),
        ("softmax", "This project has: csrc.exact.gelu, csrc.fast.gelu, scale"),
    ],
)
def test_a_name_that_fits_no_single_operator_gets_suggestions(root, wanted, said):
    with pytest.raises(NotChecked, match=said):
        open_project(root).operator(wanted)


def test_builds_and_environments_are_not_searched(tmp_path):
    files = extension_files("a", "build/a") | extension_files("b", "env/b") | {"env/pyvenv.cfg": ""}
    with pytest.raises(NotChecked, match=r"No operator project .* op_host/ and op_kernel/.* a source bundle"):
        open_project(write_tree(tmp_path, files)).operator("a")
