"""What does not build is reported whole, with whose move it is, and can be gone round."""

import pytest
from support.library import HOST, KERNEL, RIGHT, library, operator_files

REFERENCE = {"reference.py": "def scaled(x, factor=2.0): return x * factor"}
GIVEN = ("verify", "scale", "--reference", "reference.py:scaled", "--input")
FLOATS, INTEGERS = (*GIVEN, "float32[24]"), (*GIVEN, "int32[24]:1..9")


@pytest.fixture
def project(tmp_path):
    return library(tmp_path, operator_files() | REFERENCE)


def lines_of(project, report):
    return [(finding["kind"], project.line(finding).strip()) for finding in report["findings"]]


def test_all_gaps_are_named_at_once_and_a_header_goes_round_them(project, tmp_path):
    project.edit(
        project.root / HOST, "    context->SetBlockDim(1);", "    aclrtWarmUp();\n    context->SetBlockDim(1);"
    )
    project.edit(project.root / KERNEL, "    for (", "    AscendC::AssignQueue(1);\n    for (")
    report = project.report(*FLOATS)
    assert (report["exit"], report["reason_kind"]) == (2, "emulator-gap")
    assert sorted(lines_of(project, report)) == [
        ("unsupported", "AscendC::AssignQueue(1);"),
        ("unsupported", "aclrtWarmUp();"),
    ]
    (tmp_path / "host.h").write_text("inline void aclrtWarmUp() {}\n")
    (tmp_path / "kernel.h").write_text("namespace AscendC { __aicore__ inline void AssignQueue(int) {} }\n")
    report = project.report(*FLOATS, "--include", tmp_path / "host.h", "--include", tmp_path / "kernel.h")
    assert (report["status"], report["reason_kind"]) == ("pass", None), report["reason"]


@pytest.mark.slow
def test_the_users_mistakes_are_theirs_and_a_folder_of_headers_can_be_given(project, tmp_path):
    project.edit(project.root / KERNEL, 'extern "C"', '#include "outside/unit.h"\nextern "C"')
    project.edit(project.root / KERNEL, RIGHT, f"kUnit * {RIGHT}")
    report = project.report(*FLOATS)
    assert report["reason_kind"] == "user-build"
    assert ("compile-error", '#include "outside/unit.h"') in lines_of(project, report)
    (tmp_path / "outside").mkdir()
    (tmp_path / "outside/unit.h").write_text("const const int kUnit = AscendC::B32_BYTE_SIZE / 4;\n")
    report = project.report(*FLOATS, "-I", tmp_path)
    assert report["status"] == "pass", report["reason"]


@pytest.mark.slow
def test_only_the_types_of_the_call_are_built(project):
    only_floats = "    static_assert(std::is_same_v<DTYPE_X, float>);\n"
    launch = "void run(uint8_t* x) { scale<<<1, nullptr, nullptr>>>(x); }\n"
    project.edit(project.root / KERNEL, "    for (", only_floats + "    for (")
    (project.root / KERNEL).write_text((project.root / KERNEL).read_text() + launch)
    assert project.report(*FLOATS)["status"] == "pass"
    report = project.report(*INTEGERS)
    assert (report["reason_kind"], lines_of(project, report)) == (
        "user-build",
        [("compile-error", only_floats.strip())],
    )


@pytest.mark.slow
def test_a_list_of_tensors_reaches_the_kernel(project):
    project.edit(project.root / HOST, 'Input("x")', 'Input("x").ParamType(DYNAMIC)')
    project.edit(project.root / HOST, '.Follow("x")', ".DataType({ge::DT_FLOAT, ge::DT_FLOAT, ge::DT_INT32})")
    second = "AscendC::ListTensorDesc((__gm__ void*)x).GetDataPtr<DTYPE_X>(1)"
    project.edit(project.root / KERNEL, "(__gm__ DTYPE_X*)x", second)
    (project.root / "reference.py").write_text("def scaled(x): return 2 * x[1]\ndef first(x): return 2 * x[0]")
    both = ("--input", "x=float32[8]") * 2
    project.edit(project.root / HOST, '#include "log', '#include "infershape_elewise_util.h"\n#include "log')
    project.edit(project.root / HOST, "AICore()", "SetInferShape(Ops::Base::InferShape4Elewise);\n        AICore()")
    report = project.report("verify", "scale", "--reference", "reference.py:scaled", *both)
    assert report["status"] == "pass", report["reason"]
    assert project.report("verify", "scale", "--reference", "reference.py:first", *both)["status"] == "fail"
