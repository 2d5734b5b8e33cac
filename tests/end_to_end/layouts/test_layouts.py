"""Each layout's faulty operator is located and repaired, with nothing configured."""

import sys

import pytest
from ascend_precision.backends.runner.memory import usable_memory

GIVEN = ("--reference", "reference.py:biased", "--input", "float16[5,64]", "--input", "bias=float16[64]:1..2")


def assert_repaired(project, report, fault, remedy, verification="verified"):
    assert (report["exit"], report["verification"]) == (0, verification), report["reason"]
    assert report["findings"][0]["confirmed"]
    assert f"-{'':4}{fault}" in report["patch"]
    assert remedy in project.line(report["findings"][0])


def assert_rules_read_the_trace(report, suspects):
    """These layouts have no torch function for a dry run to start from."""
    states = {item["rule"]: item["state"] for item in report["checklist"]}
    assert {rule for rule, state in states.items() if state == "suspect"} == suspects
    for rule in ("store-overrun", "buffer-overrun", "core-coverage", "core-overlap", "ub-budget", "unordered-buffer"):
        assert states[rule] != "not-checked", rule
    assert states["formula-mismatch"] == states["int32-overflow"] == "not-checked"


def test_a_registered_operator_behind_exec_npu_cmd(laid_out):
    project = laid_out("registered")
    report = project.report("debug", "--apply", cwd=project.root)
    assert report["findings"][0]["file"] == "ScaleShift/op_host/scale_shift.cpp"
    assert_repaired(project, report, "const uint32_t tiles = total / TILE_LENGTH;", "(total + TILE_LENGTH - 1) /")
    assert report["tests"] == {"passed": 3, "failed": 1}
    assert_rules_read_the_trace(report, {"core-coverage"})


@pytest.mark.slow
def test_an_operator_with_no_binding_is_called_from_its_definition(laid_out):
    project = laid_out("defined")
    assert "--input" in project.report("verify")["reason"]
    report = project.report("debug", "--apply", *GIVEN, "--attr", "factor=0.5")
    assert_repaired(project, report, "Sub(row, row, added, data.columns);", "Add(row, row, added")
    other_instance = project.report("verify", *GIVEN[:3], "float32[2,32]", "--input", "float32[32]")
    assert (other_instance["status"], other_instance["findings"]) == ("pass", [])
    (project.root / "flat.py").write_text("def flat(x, bias): return (x + bias).flatten()")
    flat = project.report("verify", "--reference", "flat.py:flat", "--input", "float32[2,32]", "--input", "float32[32]")
    assert flat["status"] == "pass"
    assert "shape [2, 32], and the reference [64]" in flat["notes"][0]
    refused = project.report("verify", *GIVEN[:3], "float32[2,20]", "--input", "float32[20]")
    assert refused["exit"] == 1
    assert "20 columns are not whole blocks" in refused["notes"][0]


@pytest.mark.slow
def test_a_direct_launch_behind_pybind_is_tested_as_model_against_model_new(laid_out):
    project = laid_out("direct")
    report = project.report("debug", "--apply", cwd=project.root / "kernel")
    assert_repaired(project, report, "DataCopy(in, xGm, width);", "DataCopy(in, xGm, ")

    project.edit(project.root / "model.py", "left + right,", "left + x,")
    report = project.report("verify")
    assert report["exit"] == 2
    assert "the reference raises RuntimeError" in report["reason"]


@pytest.mark.slow
def test_a_binding_may_be_in_a_helper_that_the_module_calls(laid_out):
    project = laid_out("direct")
    binding = project.root / "kernel/pybind11.cpp"
    project.edit(binding, "PYBIND11_MODULE(_halves, m)", "void bind_halves(py::module& m)")
    project.edit(binding, "<torch/extension.h>\n", '<torch/extension.h>\n#include "third_party/acl/inc/acl/acl_rt.h"\n')
    (project.root / "module.cpp").write_text(
        "#include <torch/extension.h>\nvoid bind_halves(py::module& m), bind_others(py::module& m);\n"
        "PYBIND11_MODULE(_halves, m) { bind_others(m); bind_halves(m); }\n"
    )
    project.edit(project.root / "kernel/halves.cpp", "DataCopy(in, xGm, width);", "DataCopy(in, xGm, 2 * width);")
    report = project.report("verify")
    assert (report["status"], report["reason"]) == ("pass", None)


@pytest.mark.slow
def test_a_binding_may_return_lists_of_floats(laid_out):
    project = laid_out("direct")
    ranges = 'm.def("ranges", [] { return std::vector<std::vector<float>>{{0.5f}, {1, 2}}; });'
    project.edit(project.root / "kernel/pybind11.cpp", "(_halves, m) {", f"(_halves, m) {{ {ranges}")
    ran = project.run("run", sys.executable, "-c", "import torch_npu, _halves; print(_halves.ranges())")
    assert "[[0.5], [1.0, 2.0]]" in ran.stdout, ran.stderr


def test_a_standalone_program_is_judged_by_its_own_scripts(laid_out):
    project = laid_out("program")
    report = project.report("debug", "--apply")
    assert (report["status"], report["findings"][0]["kind"]) == ("fixed", "missing-sync")
    assert "+    AscendC::SetFlag<AscendC::HardEvent::MTE2_V>" in report["patch"]
    assert report["analysis"]["first_error"]["core"] == 0
    assert_rules_read_the_trace(report, {"unordered-buffer"})
    assert project.report("verify", "-D", "BLOCKS=7")["status"] == "pass"
    project.edit(project.root / "scripts/verify_result.py", '"[ERROR] result error"', '"done"')
    assert "No test checks the output" in project.report("verify")["reason"]
    project.edit(project.root / "ramp.asc", "input/x.bin", "input/absent.bin")
    assert "status 3" in project.report("verify")["reason"]


@pytest.mark.slow
def test_a_program_that_this_machine_lacks_the_memory_for_is_not_checked(laid_out):
    project = laid_out("program")
    project.edit(project.root / "ramp.asc", "(void**)&y, bytes", "(void**)&y, 1ull << 36")
    report = project.report("verify", ASCEND_PRECISION_SHARES=str(max(1, usable_memory() >> 32)))
    assert report["status"] == "not-checked"
    assert "Use smaller inputs" in report["reason"]


@pytest.mark.slow
def test_a_bundle_is_blamed_and_patched_in_its_own_lines(laid_out):
    project = laid_out("bundles")
    report = project.report("debug", "leaky.txt", "--apply")
    assert report["findings"][0]["file"] == report["probes"][0]["file"] == "leaky.txt"
    assert_repaired(project, report, "Min(out, out, in, data.share);", "Max(out, out, in")
    assert_rules_read_the_trace(report, set())

    too_large = project.report("verify", "--max-elements", "500")
    assert too_large["exit"] == 2
    assert "576 elements" in too_large["reason"]
    project.edit(
        project.root / "leaky.txt", "data.slope, data.share);", "data.slope + 0 * (float)data.share, data.share);"
    )
    refused = project.report("verify")
    assert refused["exit"] == 2
    assert "The device compiler refuses a conversion from uint32_t to float" in refused["reason"]


@pytest.mark.parametrize(
    ("code", "said"),
    [("AscendC::RpSort16(0);", "older than Atlas A2"), ("MicroAPI::MaskReg all;", "Ascend 950")],
)
def test_a_kernel_for_other_hardware_is_named_and_still_reviewed(laid_out, code, said):
    project = laid_out("program")
    project.edit(project.root / "ramp.asc", "    AscendC::DataCopy(values", f"    {code}\n    AscendC::DataCopy(values")
    report = project.report("verify", "--soc", "910B")
    assert report["exit"] == 2
    assert report["reason"].startswith("ramp.asc:15: ")
    assert said in report["reason"]
    assert project.report("review")["exit"] == 0


@pytest.mark.parametrize(
    ("words", "said"),
    [
        (("--input", "int32[8]"), "give their range"),
        (("--input", "float16(8)"), "DTYPE[SHAPE]"),
        (("--input", "float16[8]"), "needs --reference"),
        (("--attr", "factor"), "NAME=VALUE"),
        (("--reference", "reference.py"), "No class Model,"),
    ],
)
def test_a_bad_description_names_its_remedy(laid_out, words, said):
    report = laid_out("defined").report("verify", *words)
    assert report["exit"] == 2
    assert said in report["reason"]


@pytest.mark.slow
def test_right_values_in_an_output_that_infer_shape_missizes_are_no_pass(laid_out):
    project = laid_out("defined")
    project.edit(project.root / "op_kernel/row_bias.cpp", "Sub(row,", "Add(row,")
    stub = "[](gert::InferShapeContext* c) { *c->GetOutputShape(0) = *c->GetInputShape(1); return ge::GRAPH_SUCCESS; }"
    project.edit(project.root / "op_host/row_bias_tiling.cpp", "Ops::Base::InferShape4Elewise", stub)
    report = project.report("verify", *GIVEN)
    assert report["exit"] == 2
    assert "the values are right, but InferShape gives y the shape [64], and not [5, 64]" in report["reason"]
