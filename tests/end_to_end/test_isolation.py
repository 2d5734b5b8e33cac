"""Phases 3 and 4 beyond the worked cases: reproducers, other styles of kernel, and logs."""

import sys

import pytest

OP = "leaky_gate"
# No class, no queue: a helper function, unbraced bodies, and a scalar loop.
OTHER_STYLE = """#include "kernel_operator.h"
using namespace AscendC;
constexpr int32_t TILE = 256;
__aicore__ inline void Activate(LocalTensor<float> x, float slope, int32_t n) {
    if (slope != 1.0f) LeakyRelu(x, x, slope, n);
}
extern "C" __global__ __aicore__ void leaky_gate(GM_ADDR x, GM_ADDR gate, GM_ADDR y, int64_t total, int64_t share,
                                                 float slope) {
    GlobalTensor<float> xGm, gateGm, yGm;
    xGm.SetGlobalBuffer((__gm__ float*)x);
    gateGm.SetGlobalBuffer((__gm__ float*)gate);
    yGm.SetGlobalBuffer((__gm__ float*)y);
    TPipe pipe;
    TBuf<TPosition::VECCALC> buffer;
    pipe.InitBuffer(buffer, TILE * sizeof(float));
    LocalTensor<float> held = buffer.Get<float>();
    int64_t begin = GetBlockIdx() * share, end = begin + share < total ? begin + share : total;
    for (int64_t at = begin; at < end; at += TILE) {
        int32_t n = end - at < TILE ? end - at : TILE;
        if (n > 0) DataCopyPad(held, xGm[at], DataCopyExtParams{1, uint32_t(n * 4), 0, 0, 0}, {false, 0, 0, 0});
        PipeBarrier<PIPE_ALL>();
        Activate(held, slope, n);
        PipeBarrier<PIPE_ALL>();
        for (int32_t i = 0; i < n; i++) yGm.SetValue(at + i, held.GetValue(i) * gateGm.GetValue(at + i));
        PipeBarrier<PIPE_ALL>();
    }
}
"""
PROGRAM = """import torch, example_ops
x, gate = torch.arange(-600.0, 400.0), torch.full((1000,), 3.0)
result = torch.ops.npu.leaky_gate(x.npu(), gate.npu(), 0.5).cpu()
assert torch.equal(result, torch.where(x > 0, x, x * 0.5) * 3)
"""


@pytest.mark.slow
def test_debug_says_which_experiments_it_skipped_and_saves_a_reproducer(project):
    report = project.report("debug", OP)
    experiments = {experiment["name"]: experiment for experiment in report["experiments"]}
    assert experiments["sync"]["skipped"]
    assert "same result" in experiments["sync"]["conclusion"]
    assert experiments["input"]["ruled_out"] == "the formula"

    reproducer = project.root / report["files"]["reproducer"]
    assert reproducer.stat().st_size < 3000
    project.test_file(OP).unlink()
    command = ["run", "--op", OP, "--", sys.executable, "-m", "pytest", "-q", reproducer]
    assert "1 failed" in project.run(*command).stdout
    assert project.mended().report("verify", OP, "--test", reproducer)["exit"] == 0


@pytest.mark.slow
def test_a_shape_that_the_host_refuses_is_not_a_failure(project):
    refusal = '    TORCH_CHECK(total % 4096 == 0, "whole pages only");\n    int64_t share'
    project.edit(project.host(OP), "    int64_t share", refusal)
    (experiment,) = project.report("isolate", OP, "--exp", "shape", "--test", "96")["experiments"]
    smallest = experiment["conclusion"].partition("[")[2].partition("]")[0]
    rows, columns = map(int, smallest.split(","))
    assert rows * columns % 4096 == 0
    assert 48 * 1024 < rows * columns < 96 * 1024
    assert "not valid" in experiment["conclusion"]


@pytest.mark.slow
def test_probes_follow_any_style_and_their_log_is_read(project, tmp_path):
    project.kernel(OP).write_text(OTHER_STYLE)
    preview = project.report("instrument", OP, "--tile", "2", "--dry-run")
    assert "+#ifdef DEBUG_PRECISION" in preview["patch"]
    assert project.kernel(OP).read_text() == OTHER_STYLE

    project.run("instrument", OP, "--tile", "2")
    cmake = project.root / "csrc" / "CMakeLists.txt"
    cmake.write_text(cmake.read_text() + "ascendc_compile_definitions(example_kernels PRIVATE -DDEBUG_PRECISION)\n")
    done = project.run("run", "--op", OP, "--", sys.executable, "-c", PROGRAM)
    assert done.returncode == 0, done.stderr

    def read(log):
        (tmp_path / "run.log").write_bytes(log)
        return project.report("instrument", OP, "--log", tmp_path / "run.log")

    # Tile 2 starts at element 512, which is -88.
    probes = read(done.stdout.replace("\n", "\r\n").encode("utf-16"))["probes"]
    (step,) = (probe for probe in probes if probe["step"] == "LeakyRelu" and probe["matches"] is not None)
    assert (step["matches"], step["values"][0], step["tile"]) == (True, -44, 2)
    assert "LeakyRelu(x" in project.line(step)
    spoilt = read(done.stdout.replace("-43.5", "-13.5").encode())
    assert [probe["step"] for probe in spoilt["probes"] if probe["matches"] is False][:1] == ["LeakyRelu"]
    assert read(b"nothing of use\n")["exit"] == 2
    project.run("instrument", OP, "--remove")
    assert project.kernel(OP).read_text() == OTHER_STYLE
