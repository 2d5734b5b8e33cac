"""Wrong patches that fit a weak test, each beside the right one. Every fault is seeded into one correct operator."""

import pytest
from ascend_precision.core.kinds.arithmetic import LOGIC
from ascend_precision.core.messages import NOTHING
from ascend_precision.core.progress import Progress
from ascend_precision.core.trial import TestRun as Run
from ascend_precision.core.trial import Trial
from ascend_precision.debugger.report.model import Report
from ascend_precision.debugger.target.options import Target
from ascend_precision.debugger.target.testing import open_tested
from ascend_precision.instrument.cpp.program import Program
from ascend_precision.instrument.rewrite.edits import Edit, apply
from ascend_precision.phases.repair.candidate import Candidate
from ascend_precision.phases.repair.proof import sizes
from ascend_precision.phases.repair.proof.edit_scope import scope_of
from ascend_precision.phases.repair.proof.proof import PatchStep, failures, prove
from support.projects import Project, sampled

OP = "capped_norm"
PATH = f"csrc/ops/{OP}/op_kernel/{OP}.cpp"
HOST_PATH = f"csrc/ops/{OP}/op_host/{OP}.cpp"
HOST = """
#include <torch/library.h>

#include "aclrtlaunch_capped_norm.h"
#include "launch.h"

at::Tensor capped_norm(const at::Tensor& input, double gain, double epsilon) {
    at::Tensor x = input.contiguous();
    at::Tensor y = at::empty_like(x);
    int64_t rows = x.size(0);
    int64_t cols = x.size(1);
    int64_t share = example_ops::CeilDiv(rows, 3);
    int64_t blockDim = example_ops::CeilDiv(rows, share);
    float factor = gain;
    float eps = epsilon;
    EXEC_KERNEL_CMD(capped_norm, blockDim, x, y, rows, cols, share, factor, eps);
    return y;
}

TORCH_LIBRARY_FRAGMENT(npu, m) { m.def("capped_norm(Tensor x, float gain, float epsilon) -> Tensor"); }
TORCH_LIBRARY_IMPL(npu, PrivateUse1, m) { m.impl("capped_norm", TORCH_FN(capped_norm)); }
"""
KERNEL = """
#include "kernel_operator.h"
using namespace AscendC;

constexpr int64_t CHUNK = 64;
constexpr int64_t TILE_ROWS = 4;

extern "C" __global__ __aicore__ void capped_norm(GM_ADDR x, GM_ADDR y, int64_t rows, int64_t cols, int64_t share,
                                                  float gain, float eps) {
    GlobalTensor<float> xGm, yGm;
    xGm.SetGlobalBuffer((__gm__ float*)x);
    yGm.SetGlobalBuffer((__gm__ float*)y);
    TPipe pipe;
    TBuf<TPosition::VECCALC> tileBuf, squareBuf;
    pipe.InitBuffer(tileBuf, TILE_ROWS * CHUNK * sizeof(float));
    pipe.InitBuffer(squareBuf, CHUNK * sizeof(float));
    LocalTensor<float> tile = tileBuf.Get<float>();
    LocalTensor<float> square = squareBuf.Get<float>();
    const int64_t mine = share;
    const int64_t first = GetBlockIdx() * mine;
    const int64_t last = first + mine < rows ? first + mine : rows;
    for (int64_t row = first; row < last; row += TILE_ROWS) {
        const uint16_t height = last - row < TILE_ROWS ? last - row : TILE_ROWS;
        float totals[4] = {};
        for (int pass = 0; pass < 2; pass++) {
            for (int64_t col = 0; col < cols; col += CHUNK) {
                const uint32_t width = cols - col < CHUNK ? cols - col : CHUNK;
                const uint32_t bytes = width * sizeof(float);
                const uint32_t gap = (cols - width) * sizeof(float);
                DataCopyPad(tile, xGm[row * cols + col], {height, bytes, gap, 0, 0}, {false, 0, 0, 0});
                PipeBarrier<PIPE_ALL>();
                for (int i = 0; i < height; i++) {
                    LocalTensor<float> part = tile[i * ((width + 7) / 8 * 8)];
                    if (pass == 0) {
                        Mul(square, part, part, width);
                        ReduceSum(square, square, square, width);
                        totals[i] += square.GetValue(0);
                    } else {
                        const float mean = totals[i] / cols;
                        Maxs(part, part, -1.0f, width);
                        Muls(part, part, gain, width);
                        Muls(part, part, 1.0f / sqrt(mean + eps), width);
                    }
                }
                PipeBarrier<PIPE_ALL>();
                if (pass == 1) {
                    DataCopyPad(yGm[row * cols + col], tile, {height, bytes, 0, gap, 0});
                    PipeBarrier<PIPE_ALL>();
                }
            }
        }
    }
}
"""
# Tiles of two rows, whose sums are declared once and cleared for each tile.
TWO_ROWS = (
    KERNEL.replace("ROWS = 4", "ROWS = 2")
    .replace("float totals[4] = {};", "totals[0] = totals[1] = 0;")
    .replace("    TPipe pipe;", "    TPipe pipe;\n    float totals[2] = {};")
)
# One shape, values in [0, 1), a loose tolerance, and a reference that holds the row's length as a number.
TEST = """
import torch

def test_it():
    x = torch.rand(12, 128)
    x[0] /= 1000
    expected = x.clamp(min=-1.0) * 0.5 / (x.pow(2).sum(-1, keepdim=True) / x.shape[-1] + 1e-5).sqrt()
    torch.testing.assert_close(torch.ops.npu.capped_norm(x.npu(), 0.5, 1e-5).cpu(), expected, rtol=1e-2, atol=1e-2)
"""
# The right text and the fault; the text that the wrong patch replaces, and with what; and the check that refuses it.
WRONG_PATCHES = {
    "a larger chunk": (("[i] +=", "[i] ="), ("64", "128"), "no evasion"),
    "a size as a number": (("/ cols", "/ rows"), ("/ rows", "/ 128"), "nearby shapes"),
    "a size from the tiling": (
        ("/ cols", "/ 2.0f"),
        ("/ 2.0f", "/ (cols > CHUNK ? CHUNK + CHUNK : cols)"),
        "nearby shapes",
    ),
    "an argument as a number": (("part, gain", "part, -gain"), ("-gain", "0.5f"), "inputs reach the output"),
    "an unused argument as a number": (("part, gain", "part, 2.0f"), ("2.0f", "0.5f"), "other scalars"),
    "all rows on one core": (("Idx() * mine", "Idx() * mine * 2"), ("= share", "= rows"), "no evasion"),
    "one row in a copy": (("uint32_t gap", "uint8_t gap"), ("ROWS = 4", "ROWS = 1"), "no evasion"),
    "a second epsilon": (("sqrt(mean + eps)", "(sqrt(mean) + eps)"), ("(mean)", "(mean + eps)"), "remaining error"),
    "a clamp as a ReLU": (("-1.0f", "1.5f"), ("1.5f", "0.0f"), "other values"),
    "an error within the tolerance": (("/ cols", "/ 2.0f"), ("/ 2.0f", "/ (cols - 1)"), "remaining error"),
}


def write_operator(root):
    project = Project(root)
    for path, text in ((project.host(OP), HOST), (project.kernel(OP), KERNEL), (project.test_file(OP), TEST)):
        path.parent.mkdir(parents=True)
        path.write_text(text)
    return project


@pytest.fixture(scope="module")
def backend(tmp_path_factory):
    project = write_operator(tmp_path_factory.mktemp("proof") / "project")
    with open_tested(Target(OP, project.root), Report(None), Progress()) as (backend, verdict):
        assert not verdict.failing
        yield backend


@pytest.fixture(autouse=True)
def only_cheap_sizes(monkeypatch):
    monkeypatch.setattr(sizes, "SECONDS_PER_CHECK", 0.5)


def edit_of(sources, old, new):
    """Changes only the characters in which the two differ, as the search would."""
    path = PATH if old.encode() in sources[PATH] else HOST_PATH
    text = sources[path].decode()
    start = text.index(f"CHUNK = {old}") + 8 if old.isdigit() else text.index(old)
    same = next(at for at, pair in enumerate(zip(old + "$", new + "#", strict=False)) if pair[0] != pair[1])
    return Edit(path, start + same, start + len(old), new[same:])


def proofs(backend, fault, *patches, kernel=KERNEL):
    """Seeds the fault, and proves each patch as if a trial had found it."""
    right = {PATH: kernel.encode(), HOST_PATH: HOST.encode()}
    backend.sources = apply(sources := {**backend.sources, **right}, [edit_of(sources, *fault)])
    (before,) = backend.test(backend.sources, [Run()])
    assert failures(before)
    program, case = Program(backend.operator, backend.sources), before[0].case
    (baseline,) = backend.replay(backend.sources, case, [Trial(detail=True)])
    for patch in patches:
        edit = edit_of(backend.sources, *patch)
        patched = apply(backend.sources, [edit])
        candidate = Candidate(LOGIC, program.kernel_files[0].root.location, NOTHING, NOTHING, (edit,), by_trial=True)
        scope = scope_of(candidate, program, Program(backend.operator, patched))
        proof = prove(backend, patched, case, before, [PatchStep(case, program, baseline, scope)])
        assert not failures(proof.results)
        yield proof


@pytest.mark.parametrize("name", sampled(WRONG_PATCHES, "a larger chunk", "a size as a number"))
def test_a_wrong_patch_that_passes_the_test_is_refused(backend, name):
    fault, patch, check = WRONG_PATCHES[name]
    (proof,) = proofs(backend, fault, patch)
    assert proof.verification == "partial"
    assert check in [check.name for check in proof.checks if check.passed is False], proof.checks


@pytest.mark.parametrize(
    "name", sampled(["a size as a number", "an unused argument as a number", "a second epsilon"], "a size as a number")
)
def test_the_right_patch_is_verified(backend, name):
    fault = WRONG_PATCHES[name][0]
    (proof,) = proofs(backend, fault, fault[::-1])
    assert proof.verification == "verified", proof.checks


@pytest.mark.slow
def test_a_smaller_chunk_is_verified_where_capacity_was_the_fault(backend):
    smaller, tiny = proofs(backend, ("64", "16384"), ("16384", "64"), ("16384", "8"))
    assert smaller.verification == "verified", smaller.checks
    assert tiny.objection.name == "no evasion"


@pytest.mark.slow
def test_more_blocks_are_refused_where_the_old_ones_covered_the_output(backend):
    """The sums are cleared once for each core, which does no harm while a core has a single tile of rows."""
    kernel = TWO_ROWS.replace("mine = share", "mine = (rows + GetBlockNum() - 1) / GetBlockNum()")
    (proof,) = proofs(
        backend, ("totals[0] = totals[1] = 0;", ";"), ("(rows, share)", "(rows + rows, share)"), kernel=kernel
    )
    assert proof.is_free_count, proof.checks


@pytest.mark.slow
def test_more_blocks_are_verified_where_the_old_ones_left_a_gap(backend):
    fault = ("(rows, share)", "(rows - share, share)")
    (proof,) = proofs(backend, fault, fault[::-1])
    assert proof.verification == "verified", proof.checks


@pytest.mark.slow
def test_a_smaller_share_is_refused_where_a_core_with_two_tiles_is_still_wrong(backend):
    # Each row is loaded once, whole, and stays in UB for the second pass.
    kernel = TWO_ROWS.replace("CHUNK = 64", "CHUNK = 4096").replace("DataCopyPad(tile", "if (!pass) DataCopyPad(tile")
    (proof,) = proofs(backend, ("totals[0] = totals[1] = 0;", ";"), ("(rows, 3)", "(rows, 3) / 4 + 1"), kernel=kernel)
    assert "each core one tile" in str(proof.objection.detail)


@pytest.mark.slow
def test_blocks_that_outnumber_the_cores_on_a_larger_shape_are_refused(backend):
    (proof,) = proofs(backend, ("totals[0] = totals[1] = 0;", ";"), ("(rows, 3)", "(2 * rows, rows)"), kernel=TWO_ROWS)
    assert str(proof.objection.detail) == "it can launch more blocks than there are cores"


@pytest.mark.slow
def test_a_gap_that_only_moves_to_more_rows_is_not_fixed(backend):
    fault = (
        "CeilDiv(rows, 3);\n    int64_t blockDim = example_ops::CeilDiv(rows, share)",
        "CeilDiv(3, 3); int blockDim = 3",
    )
    (proof,) = proofs(backend, fault, ("(3, 3);", "(3, 3) + cols / 16;"))
    assert proof.verification == "partial"
    assert [check.name for check in proof.checks if check.passed is False][:1] == ["nearby shapes"]


@pytest.mark.slow
def test_multiples_of_a_new_chunk_are_tried_however_slow_the_operator_is(backend, monkeypatch):
    """The last chunk is empty at exact multiples, and another chunk only moves that to other sizes."""
    monkeypatch.setattr(sizes, "SECONDS_PER_CHECK", 0)
    (proof,) = proofs(backend, ("< CHUNK ? cols - col", "<= CHUNK ? cols % CHUNK"), ("64", "56"))
    assert str(proof.objection.detail) == "passed before, and fails with the patch: [12, 112]"


@pytest.mark.slow
def test_an_operator_for_whole_blocks_gets_its_patch_verified(project):
    kernel = project.mended().kernel("leaky_gate")
    project.edit(
        kernel, "DataCopyPad(yGm[tile * TILE_LENGTH], y, params)", "DataCopy(yGm[tile * TILE_LENGTH], y, count)"
    )
    project.edit(kernel, "Mul(y, y, gate", "Add(y, y, gate")
    project.edit(project.test_file("leaky_gate"), "[(777,), (32, 1024), (96, 1024), (3, 100, 1001)]", "[(3, 1000)]")
    report = project.report("debug", "leaky_gate")
    checks = {check["name"]: check["detail"] for check in report["checks"]}
    assert (report["verification"], "fails as before" in checks["nearby shapes"]) == ("verified", True)
    assert "+        Mul(y, y, gate" in report["patch"]


@pytest.mark.slow
def test_a_right_patch_is_verified_from_a_case_of_one_row(tmp_path):
    """The gain grows with the row, so it is idle in that case, where 128 is both a row's length and the whole size."""
    project = write_operator(tmp_path / "project")
    project.edit(project.kernel(OP), "part, gain,", "part, 1.0f + gain * (row + i),")
    test = project.test_file(OP)
    project.edit(test, "def test_it():", "import pytest\n@pytest.mark.parametrize('rows', [1, 12])\ndef test_it(rows):")
    project.edit(test, "rand(12,", "rand(rows,")
    project.edit(test, "* 0.5 /", "* (1 + 0.5 * (torch.ones_like(x).cumsum(0) - 1)) /")
    fault = ("(row + i),", "(row + i + 1),")
    with open_tested(Target(OP, project.root), Report(None), Progress()) as (backend, _):
        (proof,) = proofs(backend, fault, fault[::-1], kernel=project.kernel(OP).read_text())
    assert proof.verification == "verified", proof.checks


@pytest.mark.slow
def test_a_refused_edit_is_neither_confirmed_nor_applied(tmp_path):
    """The kernel is right, and the test passes another gain than its reference has."""
    project = write_operator(tmp_path / "project")
    project.edit(project.test_file(OP), "npu(), 0.5,", "npu(), 0.75,")
    before = project.snapshot()
    report = project.report("debug", OP, "--apply", "--search-seconds", "10")
    assert (report["exit"], report["applied"], project.snapshot() == before) == (1, False, True)
    assert report["verification"] in ("none", "partial")
    assert not any(finding["confirmed"] for finding in report["findings"])


@pytest.mark.slow
def test_an_edit_found_by_trial_is_applied_only_if_it_is_verified(project):
    """The reference goes through numpy, so nothing but the test can judge the edit."""
    project.edit(project.test_file("leaky_gate"), ", 0.1) * gate", ", 0.1) * torch.from_numpy(gate.numpy())")
    project.edit(project.test_file("leaky_gate"), "(777,), (32, 1024), (96, 1024), (3, 100, 1001)", "(3, 100, 1001)")
    before = project.snapshot()
    report = project.report("debug", "leaky_gate", "--apply")
    assert (report["exit"], report["verification"], report["applied"]) == (1, "existing-tests-only", False)
    assert project.snapshot() == before


@pytest.mark.slow
def test_without_a_reference_a_formula_that_the_test_cannot_tell_from_another_is_unproved(tmp_path):
    """Every bound up to 0 passes, and the expected values go through numpy."""
    project = write_operator(tmp_path / "project")
    project.edit(project.kernel(OP), "-1.0f", "1.0f")
    project.edit(project.test_file(OP), "x.clamp(min=-1.0)", "torch.from_numpy(x.numpy().clip(min=-1.0))")
    report = project.report("debug", OP)
    assert [check["name"] for check in report["checks"] if check["passed"] is False] == ["other values"]
    assert not any(finding["confirmed"] for finding in report["findings"])
