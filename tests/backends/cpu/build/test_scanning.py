"""What a unit reads and launches."""

from pathlib import Path

import pytest
from ascend_precision.backends.cpu.backend import open_runtime
from ascend_precision.backends.cpu.build.entries import find_entries
from ascend_precision.backends.cpu.build.scanning import Scan, Scanner, paths_in_make_rules
from ascend_precision.backends.cpu.build.staging import files_of, main_file
from ascend_precision.core.chips import A2
from ascend_precision.core.errors import NotChecked
from ascend_precision.core.operator import ExtraHeaders, KernelEntry, Operator, Unit
from ascend_precision.core.progress import Progress
from support.trees import SAMPLES, only_operator, write_tree

FILES = {
    "op/host.cpp": '#include <torch/all.h>\n#include "own.h"\n#include "aclrtlaunch_first.h"\n'
    "void f() { EXEC_KERNEL_CMD(second, 1, x); third<<<1>>>(x); }\n",
    "op/own.h": "#include <vector>\n",
    "op/unused.h": "",
}
HOST, FIRST, SECOND = Unit("op/host.cpp"), Unit("first.cpp"), Unit("second.cpp")


@pytest.fixture(scope="module")
def scan():
    with open_runtime(Progress()) as runtime:
        yield lambda root, unit: Scanner(runtime, root, ExtraHeaders(), A2).scan(unit)


def entries(kernels, launched, entry=KernelEntry.BY_NAME):
    operator = Operator("op", Path(), ".", (), (), kernels, (HOST,), (), entry=entry)
    return find_entries([operator], {HOST: Scan((), (), launched)}, lambda unit: {Path(unit.path).stem})


def test_makes_escapes_are_undone():
    assert paths_in_make_rules("unit: a\\ b.cpp \\\n op/../$$x.h \\#y.h\n") == ["unit:", "a b.cpp", "$x.h", "#y.h"]


def test_the_projects_files_are_told_from_outside_headers(tmp_path, scan):
    found = scan(write_tree(tmp_path, FILES), HOST)
    assert found.files == ("op/host.cpp", "op/own.h")
    assert {"torch/all.h", "vector", "aclrtlaunch_first.h"} <= set(found.outside)
    assert (found.launched_kernels, found.needs_torch) == (("first", "second"), True)


def test_where_the_preprocessor_fails_any_header_that_is_named_may_be_read(tmp_path, scan):
    files = FILES | {"op/own.h": '#if OUTSIDE(1)\n#include "unused.h"\n#endif\n'}
    assert set(scan(write_tree(tmp_path, files), HOST).files) == set(FILES)


def test_a_header_is_searched_for_unless_several_are_as_likely(tmp_path, scan):
    files = {"op/own.h": '#include "deep/shared.h"\n#include "twice.h"\n', "lib/inc/deep/shared.h": ""}
    files |= {"lib/a/twice.h": "int a;", "lib/b/twice.h": "int b;", "tests/stubs/deep/shared.h": "int mock;"}
    assert scan(write_tree(tmp_path, FILES | files), HOST).found == {"deep/shared.h": "lib/inc/deep/shared.h"}


def test_a_virtual_file_is_staged_with_its_header_and_its_real_line(scan):
    root = SAMPLES / "bundles"
    (host,) = only_operator(root).hosts
    data = (root / host.path).read_bytes()
    staged = files_of(host, scan(root, host), {host.path: data})
    assert {Path(path).name for path in staged} == {Path(main_file(host)).name, "leaky_custom_tiling.h"}
    line = data.splitlines().index(b'host_operator_src = """') + 1
    assert staged[main_file(host)].content.startswith(b"#line %d " % line)


def test_only_the_files_whose_kernels_are_launched_are_built():
    assert entries((FIRST, SECOND), ("second",)) == {SECOND: ["second"]}
    assert entries((FIRST,), ("made_by_a_macro",)) == {FIRST: ["made_by_a_macro"]}


def test_a_direct_launch_builds_all_its_files_and_an_op_def_none_of_these():
    assert entries((FIRST, SECOND), (), KernelEntry.DIRECT) == {FIRST: [], SECOND: []}
    assert entries((FIRST,), (), KernelEntry.OP_DEF) == {}


@pytest.mark.parametrize(
    ("kernels", "launched", "entry", "said"),
    [
        ((FIRST, SECOND), ("third",), KernelEntry.BY_NAME, "launches the kernel third, but no file"),
        ((FIRST,), (), KernelEntry.BY_NAME, "launches no kernel"),
        ((), (), KernelEntry.OP_DEF, "no file with a __global__ function"),
    ],
)
def test_a_kernel_that_cannot_be_found_is_not_checked(kernels, launched, entry, said):
    with pytest.raises(NotChecked, match=said):
        entries(kernels, launched, entry)
