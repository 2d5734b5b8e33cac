"""Faults that are located with no repair. The search gets no budget, so that only the evidence speaks."""

import pytest

OP = "leaky_gate"
NO_SEARCH = ("--search-seconds", "0.001")
PRODUCT = "Mul(y, y, gate, count);"
pytestmark = pytest.mark.slow


def test_too_few_blocks_are_blamed_where_the_host_caps_them(project):
    project.mended().edit(
        project.host(OP), "    float negativeSlope", "    if (blockDim > 24) blockDim = 24;\n    float negativeSlope"
    )
    first, second, *_ = project.report("debug", OP, "--test", "(32,", *NO_SEARCH)["findings"]
    assert ("blockDim = 24" in project.line(first), "GetBlockIdx" in project.line(second)) == (True, True)
    assert "With 32 blocks and no other change, every element is written." in first["evidence"]


def test_a_branch_that_only_failing_shapes_take_is_named_with_what_separates_them(project):
    tail = "for (int32_t i = count / 8 * 8; i < count; i++) y.SetValue(i, y.GetValue(i) * y.GetValue(i));"
    project.mended().edit(
        project.kernel(OP), PRODUCT, f"{PRODUCT}\nPipeBarrier<PIPE_ALL>();\n{tail}\nPipeBarrier<PIPE_ALL>();"
    )
    report = project.report("debug", OP, "--all-phases", *NO_SEARCH)
    finding = report["findings"][0]
    assert ("y.SetValue" in project.line(finding), finding["confirmed"]) == (True, False)
    assert any("which is right, does not pass through this step" in line for line in finding["evidence"])
    said = {entry["name"]: entry["conclusion"] for entry in (*report["contrasts"], *report["experiments"])}
    assert "Only those that fail have a last axis that is no multiple of 8" in said["tests"]
    assert f"Only the one that fails runs leaky_gate.cpp:{finding['line']}." in said["shape"]
    assert "`total` is" in said["shape"]
    provenance = report["provenance"]
    assert provenance["complete"]
    assert [(entry["first"], entry["count"]) for entry in provenance["inputs"]] == [(776, 1), (776, 1)]


def test_values_are_lined_up_where_the_test_rearranges_the_input_and_the_output(project):
    project.mended().edit(project.kernel(OP), PRODUCT, "Add(y, y, gate, count);")
    project.test_file(OP).write_text("""import example_ops, torch

def test_rearranged():
    x, gate = torch.randn(8, 32), torch.rand(8, 32)
    result = torch.ops.npu.leaky_gate(x.t().reshape(-1).npu(), gate.t().reshape(-1).npu(), 0.1)
    torch.testing.assert_close(result.cpu().reshape(32, 8).t(), torch.nn.functional.leaky_relu(x, 0.1) * gate)
""")
    shown = " ".join(project.run("debug", OP, *NO_SEARCH).stdout.split())
    assert "The reference goes on with mul" in shown
    assert "Likeliest cause, not confirmed" in shown
