"""An operator needs no --soc if only Ascend 950 can run it."""

import pytest
from ascend_precision.projects.chips import needs_950
from ascend_precision.projects.opbase import with_all_header_folders
from support.trees import extension_files, open_project, write_tree

KERNEL, HEADER = "csrc/ops/gate/op_kernel/gate.cpp", "csrc/ops/gate/op_kernel/parts.h"
FUNCTION = "__simd_vf__ void step() {}\n"


@pytest.mark.parametrize(
    ("opening", "header", "expected"),
    [
        (FUNCTION, "", True),
        ('#include "parts.h"\n', f"#ifndef PARTS_H\n#define PARTS_H\n{FUNCTION}#endif\n", True),
        ('#if __NPU_ARCH__ == 3510\n#include "parts.h"\n#endif\n', FUNCTION, False),
        (f"// {FUNCTION}", FUNCTION, False),
    ],
)
def test_only_code_that_is_always_compiled_counts(tmp_path, opening, header, expected):
    files = extension_files("gate")
    project = open_project(write_tree(tmp_path, files | {KERNEL: opening + files[KERNEL], HEADER: header}))
    assert needs_950(project.tree, project.operator("gate")) is expected


def test_any_header_folder_of_opbase_brings_the_others(tmp_path):
    write_tree(tmp_path, {"pkg_inc/op_common/some.h": "", "include/other.h": "", "docs/page.md": ""})
    assert tmp_path / "pkg_inc/op_common" in with_all_header_folders(tmp_path / "include")
    assert with_all_header_folders(tmp_path / "docs") == [tmp_path / "docs"]
