"""Which Python files may call an operator."""

import pytest
from ascend_precision.projects.python_files import syntax_of
from ascend_precision.projects.reach import Reach
from support.trees import extension_files, only_operator, write_tree

PACKAGE = {
    "python/kit/functions.py": "import torch\ndef stretch(x): return torch.ops.npu.scale(x)\ndef idle(x): return x\n",
    "python/kit/layers.py": "from .functions import stretch\nclass Stretch:\n    def forward(self, x): stretch(x)\n",
    "tests/conftest.py": "import torch\ndef stretched(): return torch.ops.npu.scale\n",
}


def reach_and_file(root, code):
    write_tree(root, extension_files("scale") | PACKAGE | {"tests/test_it.py": code})
    return Reach(only_operator(root)), root / "tests/test_it.py"


@pytest.mark.parametrize(
    "code", ["torch.ops.npu.scale(x)", "getattr(torch.ops.npu, 'scale')(x)", "from built import scale", "scale(x"]
)
def test_a_file_that_names_the_operator_is_direct(tmp_path, code):
    reach, path = reach_and_file(tmp_path, code)
    assert reach.is_direct(path)


@pytest.mark.parametrize(
    "code",
    [
        "from kit.functions import stretch\nstretch(x)",
        "import kit\nkit.functions.stretch(x)",
        "from kit.layers import Stretch as Layer\nLayer()",
        "from kit.functions import *\nstretch(x)",
        "def test(stretched): pass",
    ],
)
def test_a_wrapper_leads_to_the_operator(tmp_path, code):
    reach, path = reach_and_file(tmp_path, code)
    assert (reach.reaches(path), reach.is_direct(path)) == (True, False)


@pytest.mark.parametrize(
    "code",
    [
        "scale = 2  # torch.ops.npu.scale",
        "np.scale(x)",
        "from kit.functions import idle\nidle(x)",
        "from elsewhere import stretch\nstretch(x)",
    ],
)
def test_a_look_alike_does_not(tmp_path, code):
    reach, path = reach_and_file(tmp_path, code)
    assert not reach.reaches(path)


def test_only_the_functions_that_lead_there_are_named(tmp_path):
    code = (
        "op = partial(torch.ops.npu.scale)\nresult = op(x)\n"
        "def helper(): op(x)\ndef test_a(): helper()\ndef test_b(): print(result)\n"
    )
    reach, path = reach_and_file(tmp_path, code)
    assert reach.leading_names(path, syntax_of(path)) - {"stretched"} == {"op", "helper", "test_a"}
