"""Repairs of designed faults of the benchmark, which has the slower ones, and what the proof refuses."""

import subprocess
import sys

import pytest
from ascend_precision.core.progress import Progress
from ascend_precision.debugger.report.model import Report
from ascend_precision.debugger.target.options import Target
from ascend_precision.debugger.target.testing import open_tested
from ascend_precision.phases.repair.proof.proof import failures, prove
from support.projects import ROOT, Project

sys.path.append(str(ROOT / "benchmarks" / "faults"))
from variants import variants

VARIANTS = {variant.label: variant for variant in variants()}
OP = "leaky_gate"
# What a maintainer's patch would add.
REPAIRS = {
    "gelu_tanh/reciprocal_for_divide": "AscendC::Div(dst, src, tmp, length);",
    "gelu_tanh/half_branch_behind_undefined_macro": "-#if defined(ENABLE_FP16)",
    "row_softmax/no_max_subtraction": "ReduceMax(",
    "row_softmax/sum_lands_on_first_exponential": "ReduceSum(work, dst, work, count);",
    "column_sum/row_gap_in_16_bits": "DataCopyExtParams copy;",
    "segment_add/cores_counted_by_segments": "+    int64_t used_cores =",
    "value_histogram/mutation-2": "+    for (int32_t i = 0; i < n; i++) {",
    "value_histogram/mutation-10": "+    uint32_t table_bytes =",
    "paged_cache_write/stage_is_an_input_queue": "TQueBind<",
    "segment_add/output_never_zeroed": "at::zeros(",
    "segment_add/zero_fill_races_atomic_adds": "SyncAll();",
}


@pytest.mark.slow
@pytest.mark.parametrize("label", REPAIRS)
def test_a_designed_fault_gets_its_repair(tmp_path, label):
    project = Project(tmp_path, VARIANTS[label].write)
    report = project.report("debug")
    assert report["verification"] in ("verified", "existing-tests-only")
    assert REPAIRS[label] in "".join(line for line in report["patch"].splitlines() if line[0] in "+-")
    subprocess.run(["patch", "-p1", "--dry-run"], input=report["patch"].encode(), cwd=tmp_path, check=True)


@pytest.mark.slow
def test_a_second_output_with_an_axis_too_many_loses_it(tmp_path):
    project = Project(tmp_path, VARIANTS["row_moments/correct"].write)
    project.edit(project.host("row_moments"), "var = at::empty({rows},", "var = at::empty({rows, 1},")
    assert "+    auto var = at::empty({rows}, x.options());" in project.report("debug")["patch"]


def refusals(project, *replacements):
    """For each change of the kernel, with which the user's test passes, the first check that refuses it."""
    path, found = str(project.kernel(OP).relative_to(project.root)), []
    with open_tested(Target(OP, project.root), Report(None), Progress()) as (backend, verdict):
        for old, new in replacements:
            assert old.encode() in backend.sources[path]
            sources = {**backend.sources, path: backend.sources[path].replace(old.encode(), new.encode())}
            proof = prove(backend, sources, verdict.case, verdict.results)
            assert not failures(proof.results)
            found.append([check.name for check in proof.checks if not check.passed][:1])
    return found


@pytest.mark.slow
def test_a_patch_that_passes_by_luck_of_the_shape_is_rejected(project):
    """The test has two tiles on each core, and for 0 and 1 a square is the number itself."""
    project.edit(project.test_file(OP), "[(777,), (32, 1024), (96, 1024), (3, 100, 1001)]", "[(96, 1024)]")
    lucky, right = "gateGm[tile * tile * TILE_LENGTH]", "gateGm[tile * TILE_LENGTH]"
    assert refusals(project, ("gateGm[tile]", lucky), ("gateGm[tile]", right)) == [["nearby shapes"], []]


@pytest.mark.slow
def test_a_patch_that_passes_by_luck_of_the_values_is_rejected(project):
    """The gate is 3 everywhere."""
    project.mended().edit(project.kernel(OP), "Mul(y, y, gate", "Add(y, y, gate")
    project.edit(
        project.test_file(OP), "torch.randn(shape), torch.rand(shape)", "torch.full(shape, 3.0), torch.full(shape, 3.0)"
    )
    lucky, right = "Muls(y, y, 3.0f", "Mul(y, y, gate"
    assert refusals(project, ("Add(y, y, gate", lucky), ("Add(y, y, gate", right)) == [["fresh inputs"], []]


@pytest.mark.slow
def test_a_patch_that_lets_every_core_do_everything_is_rejected(project):
    project.mended().edit(project.kernel(OP), "GetBlockIdx() * share", "GetBlockIdx() * share / 2")
    assert refusals(project, ("GetBlockIdx() * share / 2;", "0; share = total;")) == [["no evasion"]]
