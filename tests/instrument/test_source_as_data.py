"""Data flow, probes and patches on source text, and what is read from CMake files."""

import re
import subprocess

import pytest
from ascend_precision.core.finding import Finding, Location
from ascend_precision.instrument.ascendc import api
from ascend_precision.instrument.cpp.flow import backward_slice
from ascend_precision.instrument.cpp.program import Program
from ascend_precision.instrument.probes.insertion import Aim, insert_probes, remove_probes
from ascend_precision.instrument.probes.plan import plan_probes
from ascend_precision.instrument.rewrite.edits import unified_diff
from ascend_precision.phases.localization.origins import origins_of
from ascend_precision.projects.project import Project
from ascend_precision.projects.sources import read_sources
from support import axpy
from support.projects import FAULTS

FORMS = {
    "plain": lambda text: text.encode(),
    "crlf-bom": lambda text: b"\xef\xbb\xbf" + text.replace("\n", "\r\n").encode(),
    "gbk-comments": lambda text: text.replace(";\n", ";  // 注释\n").encode("gbk"),
    "one-line": lambda text: (
        "\n".join(text.split("\n", 2)[:2]).encode() + b"\n" + text.split("\n", 2)[2].replace("\n", " ").encode()
    ),
}


def load(project, op):
    operator = Project(project.root, "Ascend910B").operator(op)
    return operator, read_sources(operator)


def test_an_offset_is_followed_through_the_launch_into_the_host(project):
    program = Program(*load(project, "row_center"))
    store = next(copy for copy in api.copies(program) if copy.direction == "out")
    origins = {node.code for node in backward_slice(program, [store.gm])}
    assert {"core * baseRows", "rows / blockDim", "std::min(rows, VectorCores())"} <= origins
    assert "1.0f / columns" not in origins


def test_a_field_that_overflows_is_followed_to_its_count_and_not_to_the_offset(tmp_path):
    store = "DataCopyPad(zGm[start + tile], z, DataCopyExtParams{(uint16_t)tileLength, 2, 0, 0, 0});"
    contents = axpy.files(store=store, tile="int64_t tileLength = FloorAlign(ubSize, 64);")
    axpy.write(tmp_path, contents)
    (operator,) = Project(tmp_path, "Ascend910B").operators
    place = Location(operator.kernels[0].path, contents["op_kernel/axpy.cpp"].split("\n").index(store) + 1)
    (origin,) = origins_of(Program(operator, read_sources(operator)), Finding("narrow-field", "warning", place, ""))
    assert origin.message.startswith("`FloorAlign(ubSize, 64)`")


@pytest.mark.parametrize("form", FORMS)
@pytest.mark.parametrize("op", [op for op, _ in FAULTS.values()])
def test_probes_come_out_byte_for_byte(project, op, form):
    project.kernel(op).write_bytes(FORMS[form](project.kernel(op).read_text()))
    operator, sources = load(project, op)
    program = Program(operator, sources)
    probes = plan_probes(program)
    probed = insert_probes(program, probes, Aim())
    assert {probe.desc for probe in probes} == {0, 1, 2}
    assert sum(data.count(b"DumpTensor") for data in probed.values()) == sum(bool(probe.tensor) for probe in probes)
    assert remove_probes(probed) == sources


def test_probes_keep_to_the_kernel_when_the_host_has_a_class_of_the_same_name(project):
    name = re.search(r"class (\w+)", project.kernel("leaky_gate").read_text())[1]
    project.host("leaky_gate").write_text(project.host("leaky_gate").read_text() + f"class {name} {{ int a; }};\n")
    operator, sources = load(project, "leaky_gate")
    program = Program(operator, sources)
    probed = insert_probes(program, plan_probes(program), Aim())
    assert [path for path in probed if probed[path] != sources[path]] == [operator.kernels[0].path]


@pytest.mark.parametrize("before", [b"a\nb\nc\n", b"a\r\nb\r\nc", "注\nb\n释\n".encode("gbk")])
def test_patch_accepts_our_diffs(tmp_path, before):
    name, after = "my file.cpp", before.replace(b"b", b"changed", 1)
    (tmp_path / name).write_bytes(before)
    diff = unified_diff({name: before}, {name: after}).decode()
    subprocess.run(["patch", "-p1", "--binary"], input=diff.encode(), cwd=tmp_path, check=True, capture_output=True)
    assert (tmp_path / name).read_bytes() == after


def test_flags_come_from_the_kernels_own_cmake_target(project):
    (project.root / "csrc" / "CMakeLists.txt").write_text(
        """
        set(SOURCES ops/softplus/op_kernel/softplus.cpp)  # a comment (with a bracket
        if(SOC_VERSION MATCHES "^Ascend910" AND NOT UNSET)
            list(APPEND SOURCES ${CMAKE_CURRENT_SOURCE_DIR}/ops/row_center/op_kernel/row_center.cpp)
        else()
            list(APPEND SOURCES ops/leaky_gate/op_kernel/leaky_gate.cpp)
        endif()
        ascendc_library(special STATIC ${SOURCES})
        ascendc_compile_definitions(special PRIVATE -DHAVE_WORKSPACE "WIDTH=4")
        ascendc_compile_options(special PRIVATE --cce-auto-sync=off)
        """
    )
    special, ordinary = (load(project, op)[0].kernels[0] for op in ("row_center", "leaky_gate"))
    assert (special.defines, special.auto_sync) == (("HAVE_WORKSPACE", "WIDTH=4"), False)
    assert (ordinary.defines, ordinary.auto_sync) == ((), True)


def test_a_folder_may_hold_several_operators_under_other_names(project):
    shared = project.root / "csrc" / "activations"
    for op in ("softplus", "leaky_gate"):
        for path in (project.host(op), project.kernel(op)):
            (shared / path.parent.name).mkdir(parents=True, exist_ok=True)
            path.rename(shared / path.parent.name / f"{op}_{path.parent.name[3:]}.cpp")
    operator = Project(project.root, "Ascend910B").operator("softplus")
    assert [unit.path for unit in operator.hosts] == ["csrc/activations/op_host/softplus_host.cpp"]
    assert project.report("verify", "softplus", "--test", project.test_file("softplus"))["tests"] == {
        "passed": 3,
        "failed": 3,
    }
