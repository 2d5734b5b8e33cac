"""Which other operators a patch of a file could affect."""

import pytest
from ascend_precision.projects.dependents import other_users
from support.trees import extension_files, open_project, write_tree

HEADER = "csrc/ops/a/op_kernel/lent.h"


@pytest.fixture
def project(tmp_path):
    files = {name: text for operator in "abcd" for name, text in extension_files(operator).items()}
    files |= {HEADER: "", "csrc/utils/bridge.h": '#include "../ops/a/op_kernel/lent.h"\n'}
    files["csrc/ops/b/op_kernel/b.cpp"] += '#ifdef RARELY\n#include "bridge.h"\n#endif\n'
    files["csrc/ops/c/op_kernel/c.cpp"] += '#include "lent.h"\n'
    files["csrc/ops/c/op_kernel/lent.h"] = "// another file of that name\n"
    files["csrc/register.cpp"] = 'TORCH_LIBRARY(npu, m) { m.def("a(Tensor x)"); m.def("d(Tensor x)"); }\n'
    return open_project(write_tree(tmp_path, files))


@pytest.mark.parametrize(
    ("file", "users"), [(HEADER, ["b"]), ("csrc/ops/a/op_kernel/a.cpp", []), ("csrc/register.cpp", ["d"])]
)
def test_the_users_of_a_file_compile_it_or_may_include_it(project, file, users):
    assert [user.name for user in other_users(project, project.operator("a"), [file])] == users
