"""A scene test is read without being run."""

import pytest
from ascend_precision.core.errors import NotChecked
from support.trees import only_operator, paths_of, write_tree

SCENE = """
from pathlib import Path
KERNELS = Path(__file__).parent / "kernels"

@scene_test(level=2, runtime="rings")
class TestBlend(SceneTestCase):
    CALLABLE = {{
        "orchestration": {{"source": "plan.cpp", "function_name": "make_plan"}},
        "incores": [
            {{"func_id": 0, "source": str(KERNELS / "both.cpp"), "core_type": "aic"}},
            {{"func_id": 1, "source": {source}, "core_type": "aiv"}},
        ],
    }}
    CASES = [{{"name": "small", "platforms": {platforms}}}]
"""


def write_scene(root, source='f"{KERNELS}/both.cpp"', platforms=("a2a3",)):
    files = {"test_blend.py": SCENE.format(source=source, platforms=list(platforms)), "plan.cpp": ""}
    write_tree(root / "blend", files | {"kernels/both.cpp": ""})
    return root


def test_a_source_is_built_for_each_kind_of_core_that_runs_it(tmp_path):
    operator = only_operator(write_scene(tmp_path))
    assert (operator.name, paths_of(operator.hosts)) == ("blend", ["blend/plan.cpp"])
    assert [(unit.path, unit.device_arch) for unit in operator.kernels] == [
        ("blend/kernels/both.cpp", "dav-c220-cube"),
        ("blend/kernels/both.cpp", "dav-c220-vec"),
    ]
    assert "Not checked: the dependencies between tasks" in str(operator.notes[0])


@pytest.mark.parametrize(("platforms", "expected"), [(("a5", "a5sim"), True), (("a5", "a2a3"), False)])
def test_its_cases_tell_the_chip(tmp_path, platforms, expected):
    assert only_operator(write_scene(tmp_path, platforms=platforms)).is_only_for_950 is expected


def test_a_source_that_only_a_run_would_tell_is_not_guessed(tmp_path):
    with pytest.raises(NotChecked, match="No operator project"):
        only_operator(write_scene(tmp_path, source="choose_kernel()"))
