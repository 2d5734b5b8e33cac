"""The project's own build and the hooks in its host code, with shell commands that only make files."""

import pytest
from ascend_precision.backends.npu.backend import card_number
from ascend_precision.backends.npu.build import DeviceBuilder, build_command
from ascend_precision.backends.npu.host_edits import with_hooks
from ascend_precision.backends.runner.workspace import open_workspace
from ascend_precision.core.errors import BuildError, NotChecked
from ascend_precision.core.progress import Progress
from ascend_precision.instrument.cpp.program import Program
from ascend_precision.projects.sources import read_sources
from support.trees import extension_files, only_operator, write_tree

HOST = "csrc/ops/scale/op_host/scale.cpp"


def libraries_of(root, command):
    operator = only_operator(write_tree(root, extension_files("scale")))
    with open_workspace(Progress()) as workspace:
        return [path.name for path in DeviceBuilder(workspace, operator, command).build(read_sources(operator))]


def test_a_library_of_kernels_is_kept_with_the_one_that_links_to_it(tmp_path):
    command = "set -e; ! grep -q '#error' csrc/ops/scale/op_kernel/scale.cpp || exit 1; "
    command += r"printf 'scale libdevice.so\0' > libops.so; echo code > libdevice.so; echo code > libother.so"
    assert libraries_of(tmp_path, command) == ["libdevice.so", "libops.so"]


@pytest.mark.parametrize("redirection", ["", ">&2"])
def test_a_builds_errors_may_be_in_gbk(tmp_path, redirection):
    write_tree(tmp_path, {"log": "starting\nerror: 找不到头文件\n".encode("gbk")})
    with pytest.raises(BuildError, match=r"status 3, in a copy of the project:\n    error: 找不到头文件$"):
        libraries_of(tmp_path, f"cat log {redirection}; exit 3")


def test_a_script_is_used_only_if_it_installs_nothing(tmp_path):
    write_tree(tmp_path, {"build.sh": "# 不要运行 pip uninstall\nmake\n".encode("gbk")})
    assert build_command(tmp_path, None) == "bash build.sh"
    write_tree(tmp_path, {"build.sh": "echo 安装; python setup.py install\n".encode("gbk")})
    with pytest.raises(NotChecked, match=r"runs `setup\.py install`"):
        build_command(tmp_path, None)


@pytest.mark.parametrize(("device", "visible", "card"), [("npu", "", "0"), ("npu:3", "", "3"), ("1", "4,6", "6")])
def test_a_device_counts_among_the_visible_cards(monkeypatch, device, visible, card):
    monkeypatch.setenv("ASCEND_RT_VISIBLE_DEVICES", visible)
    assert card_number(device) == card


def test_hooks_keep_each_line_and_each_branch(tmp_path):
    host = "void f() {\n  int n = p->GetCoreNumAiv();\n  if (n) EXEC_KERNEL_CMD(scale, n +\n 1, x);\n  done();\n}\n"
    operator = only_operator(write_tree(tmp_path, extension_files("scale") | {HOST: host}))
    hooked = with_hooks(Program(operator, read_sources(operator), with_shared_headers=True))[HOST].decode()
    lines = hooked[hooked.index("void f()") :].splitlines()
    assert lines[1] == "  int n = ascend_precision::cores(p->GetCoreNumAiv());"
    assert lines[2].startswith("  if (n) { auto precisionBlocks0 = ascend_precision::blocks(n + 1); EXEC_KERNEL_CMD(")
    assert lines[3:] == [", x); }", "  done();", "}"]
