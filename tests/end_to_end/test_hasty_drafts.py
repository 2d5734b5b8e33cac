"""Slips of a first draft, whose line is easily mistaken for a neighbour."""

import pytest
import torch

OP = "row_center"
NO_SEARCH = ("--search-seconds", "0.001")
TEST = """
import torch, torch_npu, example_ops

def test_rows():
    torch.manual_seed(0)
    x = {x}
    torch.testing.assert_close(torch.ops.npu.row_center(x.npu()).cpu(), {expected}, rtol=1e-4, atol=1e-4)
"""
CENTERED = "x - x.mean(1, keepdim=True)"
MEAN = """        ReduceSum(sum, x, workBuf.Get<float>(), width);
        float mean = sum.GetValue(0) * inverseColumns;
        Adds(y, x, -mean, width);
"""
MEAN_OF_MEANS = """        float means = 0;
        for (int32_t done = 0; done < width; done += 1024) {
            int32_t count = width - done < 1024 ? width - done : 1024;
            ReduceSum(sum, x[done], workBuf.Get<float>(), count);
            means += sum.GetValue(0) / count;
        }
        float mean = means / ((width + 1023) / 1024);
        Adds(y, x, -mean, width);
        Mul(y, y, y, width);
        ReduceSum(sum, y, workBuf.Get<float>(), width);
        float scale = 1.0f / sqrt(sum.GetValue(0) * inverseColumns + 1e-5f);
        Adds(y, x, -mean, width);
        Muls(y, y, scale, width);
"""
pytestmark = pytest.mark.slow


def with_test(project, x="torch.randn(2, 100)", expected=CENTERED):
    project.test_file(OP).write_text(TEST.format(x=x, expected=expected))
    return project


def test_a_mean_that_is_slightly_off_is_blamed_and_gets_the_references_beside_it(project):
    with_test(project, "torch.randn(2, 2500) * 2 + 1", "torch.nn.functional.layer_norm(x, (2500,))")
    project.edit(project.kernel(OP), MEAN, MEAN_OF_MEANS)
    first = project.report("debug", OP, *NO_SEARCH)["findings"][0]
    assert "means" in project.line(first)

    (mean,) = project.report("inspect", OP, "--at", f"{first['file']}:53", "--show", "mean")["values"]
    row = (torch.randn(2, 2500, generator=torch.Generator().manual_seed(0)) * 2 + 1)[0]
    assert pytest.approx([row.mean().item()], rel=1e-5) in [step["values"] for step in mean["candidates"]]


def test_an_endless_loop_is_named_and_not_the_loop_within_it(project):
    kernel = with_test(project).kernel(OP)
    project.edit(kernel, "row++)", "row += rowCount / 2)")
    project.edit(
        kernel, "        Adds(y,", "        for (int i = 0; i < 50; i++) PipeBarrier<PIPE_V>();\n        Adds(y,"
    )
    report = project.report("verify", OP, "--timeout", 1)
    assert "row += rowCount / 2" in project.line(report["findings"][0])
    assert "The run ended in test_rows. Any later tests were not run." in report["notes"]


def test_a_division_by_zero_on_the_host_is_placed_at_a_quotient_that_divides(project):
    with_test(project).edit(project.host(OP), "std::min(rows, VectorCores())", "rows / VectorCores()")
    assert "rows / blockDim" in project.line(project.report("debug", OP, *NO_SEARCH)["findings"][0])


def test_strides_are_blamed_where_the_input_is_handed_over(project):
    with_test(project, "torch.randn(16, 8).t()")
    project.edit(project.host(OP), "x.contiguous()", "x.alias()")
    first = project.report("debug", OP, *NO_SEARCH)["findings"][0]
    assert (first["kind"], "EXEC_KERNEL_CMD" in project.line(first)) == ("non-contiguous", True)


def test_a_larger_number_for_a_buffer_only_moves_its_overrun(project):
    kernel = with_test(project, "torch.randn(2, 72)").kernel(OP)
    project.edit(kernel, "xQueue, 2, columns * sizeof(float)", "xQueue, 1, 256")
    project.edit(kernel, "pipe.InitBuffer(yQueue, 2, columns * sizeof(float));", "")
    project.edit(
        kernel, "pipe.InitBuffer(sumBuf, 32);", "pipe.InitBuffer(sumBuf, 32); pipe.InitBuffer(yQueue, 1, 32768);"
    )
    report = project.report("debug", OP, "--search-seconds", 5)
    assert (report["verification"], report["findings"][0]["kind"]) == ("partial", "ub-bounds")


def test_chinese_ids_in_a_chinese_folder_can_be_read_and_chosen(project):
    text = TEST.format(x="torch.randn(2, width)", expected=CENTERED).replace(
        "def test_rows():",
        'import pytest\n@pytest.mark.parametrize("width", [8, 9], ids=["整除", "尾块"])\ndef test_rows(width):',
    )
    project.test_file(OP).unlink()
    (project.root / "测试").mkdir()
    (project.root / "测试/test_rows.py").write_text(text, encoding="utf-8")
    report = project.report("verify", OP, "--test", "尾块")
    assert [case["test"] for case in report["cases"]] == ["测试/test_rows.py::test_rows[尾块]"]
