"""What the commands say about an element's origin, and about faults that only the finer device model shows."""

import pytest

OP = "leaky_gate"
PRODUCT = "Mul(y, y, gate, count);"
SCALAR_STORE = "for (int32_t i = 0; i < count; i++) yGm.SetValue(tile * TILE_LENGTH + i, y.GetValue(i));"


@pytest.mark.parametrize(
    ("old", "new", "kind", "blamed"),
    [
        (PRODUCT, "Reciprocal(gate, gate, count);\nDiv(y, y, gate, count);", "approximation", "Reciprocal"),
        (
            PRODUCT,
            f"{PRODUCT}\nAdds(y, y, 4096.0f, count);\nAdds(y, y, -4096.0f, count);",
            "cancellation",
            "-4096.0f",
        ),
        (PRODUCT, f"Sqrt(x, x, count);\nAxpy(y, x, 0.0f, count);\n{PRODUCT}", "non-finite", "Sqrt"),
        (
            "LeakyRelu(y, x, negativeSlope, count)",
            "LeakyRelu(y, x, negativeSlope, count - 1)",
            "uninitialised",
            "Mul(y",
        ),
    ],
    ids=["estimate", "cancellation", "nan", "garbage"],
)
def test_analysis_names_where_the_wrong_values_began(project, old, new, kind, blamed):
    project.mended().edit(project.kernel(OP), old, new)
    report = project.report("analyze", OP, "--test", "777")
    (finding,) = report["findings"]
    assert (report["exit"], finding["kind"], finding["severity"]) == (1, kind, "error")
    assert blamed in project.line(finding)
    assert bool(report["rounding"]) == (kind in ("approximation", "cancellation"))


def test_a_wrong_offset_is_not_put_down_to_rounding_and_shows_in_the_inputs(project):
    report = project.report("analyze", OP, "--test", "(96,")
    assert report["rounding"] == []
    assert report["provenance"]["element"] == 1024
    assert {(entry["argument"], entry["first"]) for entry in report["provenance"]["inputs"]} == {
        ("x", 1024),
        ("gate", 1),
    }


@pytest.mark.slow
def test_any_element_of_a_correct_output_can_be_traced(project):
    report = project.mended().report("analyze", OP, "--test", "(96,", "--element", 5000)
    steps = report["provenance"]["steps"]
    assert report["exit"] == 0
    assert [step["api"] for step in steps] == ["DataCopyPad", "DataCopyPad", "LeakyRelu", "Mul", "DataCopyPad"]
    assert all(step["api"] in project.line(step) and (step["core"], step["tile"]) == (2, 0) for step in steps)
    beyond = project.report("analyze", OP, "--test", "777", "--element", 777)
    assert (beyond["exit"], "not that long" in beyond["reason"]) == (2, True)


@pytest.mark.slow
def test_a_race_that_cannot_be_tried_is_no_pass_and_hides_no_failure(project):
    # The first core's store has come in program order, and has not when the cores are reversed.
    peek = "if (GetBlockIdx() == 1 && !(yGm.GetValue(-length) < 100))"
    project.edit(project.kernel(OP), PRODUCT, f'{PRODUCT}\n{peek} ascend_emu::unsupported("this");')
    assert project.report("verify", OP, "--test", "(96,")["status"] == "fail"
    report = project.mended().report("verify", OP, "--test", "(96,")
    assert (report["status"], "a possible race" in report["reason"]) == ("not-checked", True)
    (finding,) = (finding for finding in report["findings"] if finding["kind"] == "untried-race")
    assert any(peek in project.line(place) for place in (finding, *finding["related"]))


def test_unwritten_elements_that_the_test_leaves_out_are_a_warning(project):
    project.mended().edit(project.kernel(OP), "CopyOut(tile, count);", "CopyOut(tile, count - 1);")
    project.edit(
        project.test_file(OP),
        "result.cpu(), F.leaky_relu(x, 0.1) * gate",
        "result.cpu()[:-1], (F.leaky_relu(x, 0.1) * gate)[:-1]",
    )
    report = project.report("verify", OP, "--test", "777")
    assert report["exit"] == 0
    assert [(finding["kind"], finding["severity"]) for finding in report["findings"]] == [("never-written", "warning")]


@pytest.mark.slow
def test_scalar_stores_fail_when_the_host_splits_a_cache_line(project):
    project.mended().edit(project.kernel(OP), "DataCopyPad(yGm[tile * TILE_LENGTH], y, params);", SCALAR_STORE)
    project.edit(project.kernel(OP), "    LeakyGate op;\n", "    LeakyGate op;\n    share = 1024;\n")
    project.edit(project.test_file(OP), "(777,)", "(2000,)")
    assert project.report("verify", OP, "--test", "2000")["exit"] == 0
    project.edit(project.kernel(OP), "share = 1024", "share = 1001")
    report = project.report("verify", OP, "--test", "2000")
    assert (report["exit"], report["findings"][0]["kind"]) == (1, "cache-line")
    assert "yGm.SetValue" in project.line(report["findings"][0])


@pytest.mark.slow
def test_automatic_synchronisation_follows_the_build_flags_unless_overridden(project):
    library = "ascendc_library(example_kernels STATIC ${KERNEL_SOURCES})"
    off = "ascendc_compile_options(example_kernels PRIVATE --cce-auto-sync=off)"
    assert project.mended().report("verify", OP, "--test", "777", "--auto-sync", "off")["exit"] == 1
    project.edit(project.root / "csrc/CMakeLists.txt", library, f"{library}\n{off}")
    assert project.report("verify", OP, "--test", "777", "--auto-sync", "on")["exit"] == 0
    report = project.report("debug", OP, "--test", "777")
    assert PRODUCT in project.line(report["findings"][0])
    assert "+        PipeBarrier<PIPE_V>();\n" in report["patch"]
    assert report["verification"] == "verified"


def test_a_fault_that_no_edit_mends_is_placed_by_its_values(project):
    wrong = "for (int32_t i = 0; i < count; i++) {\nfloat g = gate.GetValue(i);\nfloat bent = g * g * g - 0.37f * g;\n"
    project.mended().edit(project.kernel(OP), PRODUCT, wrong + "y.SetValue(i, y.GetValue(i) * bent);\n}")
    report = project.report("debug", OP, "--test", "777", "--search-seconds", "0.1")
    assert "float bent" in project.line(report["findings"][0])
    assert "`bent` is" in report["findings"][0]["message"]
