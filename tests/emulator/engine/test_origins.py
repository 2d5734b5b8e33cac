"""Following elements back: to garbage, to the first NaN, to rounding, and to the inputs."""

import numpy as np
import pytest
import torch
from ascend_precision.core.lineage import InputRange

ROOM = "TBuf<> room, other; pipe.InitBuffer(room, 1024); pipe.InitBuffer(other, 1024);\n"
ROOM += "auto t = room.Get<A>(); auto u = other.Get<A>();\n"
FENCE = " PipeBarrier<PIPE_ALL>();\n"


def doubled(loaded, computed, stored, middle=""):
    return (
        f"{ROOM} DataCopy(t, aGm, {loaded});{FENCE} Add(u, t, t, {computed});\n{middle}"
        f"{FENCE} DataCopy(yGm, u, {stored});"
    )


def test_an_output_that_nothing_stores_is_put_on_the_store_that_never_runs(lab):
    run = lab.run(doubled(8, 8, 8).replace("DataCopy(yGm", "if (GetBlockIdx() > 0)\nDataCopy(yGm"))
    run.follow(range(8))
    (finding,) = run.findings
    assert (finding.kind.name, run.line(finding.location).strip()) == ("never-written", "DataCopy(yGm, u, 8);")


def test_garbage_is_followed_to_the_output_and_back_to_its_read(lab):
    run = lab.run(doubled(16, 24, 24, "Muls(u, u, 3.0f, 24);"), out=torch.zeros(24))
    assert run.from_poison.tolist() == list(range(16, 24))
    run.follow(run.from_poison)
    (finding,) = run.findings
    assert (finding.kind.name, finding.severity) == ("uninitialised", "error")
    assert "Add reads byte 64 of room" in str(finding.message)
    assert "8 wrong elements" in str(finding.message)
    assert "Add(u, t, t" in run.line(finding.location)


def test_a_fill_that_stops_short_of_the_garbage_is_named(lab):
    body = f"{ROOM} Duplicate(t, 0.0f, 16);\nDuplicate(u, 0.0f, 8);\nAdd(u, t, t, 24);{FENCE} DataCopy(yGm, u, 24);"
    run = lab.run(body, out=torch.zeros(24))
    run.follow(run.from_poison)
    (fill,) = (entry for entry in run.findings[0].related if "stops short" in str(entry.message))
    assert "Duplicate(t" in run.line(fill.location)


def test_computing_on_padding_that_is_never_stored_is_harmless(lab):
    run = lab.run(doubled(16, 24, 16), out=torch.zeros(16))
    assert run.launch.reads_poison
    assert run.from_poison is None
    run.follow(range(16))
    assert run.findings == []


def test_garbage_that_a_comparison_would_hide_still_changes_the_output(lab):
    body = f"""{ROOM} auto bits = other.Get<uint8_t>(); CompareScalar(bits, t, 0.0f, CMPMODE::GT, 64);
               Duplicate(u[64], 1.0f, 64); Select(u[64], bits, u[64], 0.0f, SELMODE::VSEL_TENSOR_SCALAR_MODE, 64);
               {FENCE} DataCopy(yGm, u[64], 64);"""
    run = lab.run(body, out=torch.zeros(64))
    assert run.output.any()
    run.follow(run.from_poison)
    assert "CompareScalar" in run.line(run.findings[0].location)


def test_garbage_is_followed_through_a_reduction_and_the_scalar_unit(lab):
    middle = "ReduceSum(u, u, u, 24);\nMuls(u, t, u.GetValue(0), 16);"
    run = lab.run(doubled(16, 24, 16, middle), out=torch.zeros(16))
    run.follow(run.from_poison)
    assert [run.line(finding.location).strip() for finding in run.findings] == ["Add(u, t, t, 24);"]


def test_data_that_happens_to_look_like_fresh_memory_is_not_garbage(lab):
    a = torch.tensor([0x7FD7] + [1] * 15, dtype=torch.int16)
    assert lab.run(doubled(16, 16, 16), a).from_poison is None


def test_elements_that_nobody_wrote(lab):
    run = lab.run(doubled(256, 256, 248))
    assert run.from_poison.tolist() == list(range(248, 256))
    run.follow(run.from_poison)
    (finding,) = run.findings
    assert "Nothing writes 8 wrong elements, from number 248 on" in str(finding.message)
    assert "DataCopy(yGm" in run.line(finding.location)
    assert lab.run(doubled(256, 256, 256)).from_poison is None


def test_a_read_past_the_end_of_a_tensor_is_named_as_the_origin(lab):
    run = lab.run(doubled(24, 24, 24), torch.ones(20), out=torch.zeros(24))
    run.follow(run.from_poison)
    assert "DataCopy reads byte 80 of the tensor behind aGm, which has 80" in str(run.findings[0].message)


@pytest.mark.parametrize(("call", "count"), [("Sigmoid(y, a, 64);", 0), ("Sigmoid(y, a, tmp, 64);", 64)])
def test_a_high_level_call_clobbers_the_scratch_that_it_is_given(lab, call, count):
    body = f"Duplicate(work, 1.0f, 64); auto tmp = work.ReinterpretCast<uint8_t>();\n{call}\nAdd(y, y, work, 64);"
    run = lab.staged(body, torch.randn(64))
    assert int(run.output.isnan().sum()) == count
    run.follow(range(64))
    assert [run.line(finding.location) for finding in run.findings] == ([call] if count else [])


@pytest.mark.parametrize(("stored", "severity"), [("u", "error"), ("u[8]", "warning")])
def test_an_overrun_is_an_error_once_its_bytes_reach_a_wrong_element(lab, stored, severity):
    body = f"""{ROOM} Duplicate(u, 1.0f, 16);
               Duplicate(t, 2.0f, 264);{FENCE} DataCopy(yGm, {stored}, 8);"""
    run = lab.run(body, out=torch.zeros(8))
    run.follow(range(8))
    assert run.kinds == [("ub-bounds", severity)]
    assert "of room, which has 1024, and runs into other" in str(run.findings[0].message)


def test_the_first_infinity_is_named_with_its_operands(lab):
    a = torch.tensor([1.0, 2, 3, 300] * 4).half()
    run = lab.staged("Adds(y, a, (A)0, 16);\nMul(y, y, a, 16);\nSub(y, y, y, 16);\nAbs(y, y, 16);", a)
    assert run.output.isnan().tolist() == [False, False, False, True] * 4
    run.follow([3, 7])
    (finding,) = run.findings
    assert str(finding.message) == "Mul makes Inf in float16 from 300 and 300, and that reaches 2 wrong elements."
    assert run.line(finding.location) == "Mul(y, y, a, 16);"


def test_an_infinity_that_is_divided_away_or_came_with_the_input_is_not_blamed(lab):
    a = torch.tensor([100.0, float("inf")] * 4)
    run = lab.staged("Exp(work, a, 8); Div(y, b, work, 8); Add(y, y, a, 8);", a, torch.ones(8))
    run.follow([0, 1])
    assert run.findings == []


def test_the_rounding_shadow_gives_each_elements_true_error(lab):
    a, b = torch.randn(256).half(), (torch.rand(256) + 0.5).half()
    run = lab.staged("Mul(y, a, a, 256); Exp(work, a, 256); Add(y, y, work, 256); Div(y, y, b, 256);", a, b)
    true_error = run.output.double() - (a.double() ** 2 + a.double().exp()) / b
    np.testing.assert_allclose(run.follow(range(256)).rounding_errors, true_error, rtol=0.01, atol=1e-6)


def test_the_line_that_rounds_most_ranks_first(lab):
    body = """auto narrow = work.ReinterpretCast<bfloat16_t>();
              Mul(y, a, a, 64);
              Cast(narrow, y, RoundMode::CAST_RINT, 64);
              Cast(y, narrow, RoundMode::CAST_NONE, 64);
              Sqrt(y, y, 64);"""
    run = lab.staged(body, torch.rand(64) + 1)
    first, *rest = run.follow(range(64)).shares
    assert (first.dtype, "CAST_RINT" in run.line(first.site.location)) == ("bfloat16", True)
    assert first.share > 0.95
    assert sum(share.share for share in (first, *rest)) == pytest.approx(1)


@pytest.mark.parametrize(("call", "cancels"), [("Sub", True), ("Add", False)])
def test_cancellation(lab, call, cancels):
    a = torch.rand(64) + 1000
    run = lab.staged(f"Mul(work, a, a, 64); Mul(y, b, b, 64);\n{call}(y, y, work, 64);", a, a + 0.01)
    assert [share.api for share in run.follow(range(64)).shares if share.cancels] == ["Sub"] * cancels


def test_a_long_half_accumulation(lab):
    a = (torch.rand(16) + 0.5).half()
    run = lab.staged("Muls(work, a, (A)0.3f, 16); for (int i = 0; i < 3000; i++)\nAdd(y, y, work, 16);", a)
    lineage = run.follow(range(16))
    assert [(share.api, share.accumulates) for share in lineage.shares] == [("Add", True), ("Muls", False)]
    exact = 3000 * a.double() * torch.tensor(0.3).half().double()
    np.testing.assert_allclose(run.output.numpy() - lineage.rounding_errors, exact, rtol=1e-4)


TILED = f"""{ROOM} for (int tile = 0; tile < 4; tile++) {{
    int at = 128 * GetBlockIdx() + 32 * tile;
    DataCopy(t, aGm[at], 32);
    DataCopy(u, bGm[224 - at], 32);{FENCE}
    Abs(t[64], u, 32);
    Add(t, t, u, 32);
    {{}}{FENCE}
    DataCopy(yGm[at], t, 32);{FENCE}
}}"""


def test_provenance_gives_core_tile_instructions_and_inputs(lab):
    provenance = lab.run(TILED, blocks=2).follow([197]).provenance
    assert [(step.api, step.core, step.tile) for step in provenance.steps] == [
        (api, 1, 2) for api in ("DataCopy", "DataCopy", "Add", "DataCopy")
    ]
    assert set(provenance.inputs) == {InputRange("a", 197, 1), InputRange("b", 37, 1)}


def test_provenance_passes_through_reductions_and_scalars(lab):
    run = lab.run(TILED.replace("{}", "ReduceMax(t[64], u, t[128], 20); Muls(t, t, t.GetValue(64), 32);"), blocks=2)
    assert set(run.follow([33]).provenance.inputs) == {InputRange("a", 33, 1), InputRange("b", 192, 20)}


def test_provenance_of_a_scalar_loop(lab):
    run = lab.run("for (int i = 0; i < 100; i++) yGm.SetValue(i, aGm.GetValue(2 * i) + bGm.GetValue(255 - i));")
    provenance = run.follow([40]).provenance
    assert set(provenance.inputs) == {InputRange("a", 80, 1), InputRange("b", 215, 1)}
    assert [(step.api, step.tile) for step in provenance.steps] == [("SetValue", 40)]
