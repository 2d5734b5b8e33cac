"""Copies, UB, GM, and the checkers that watch them. Each hazard has a valid look-alike."""

import pytest
import torch

BUFFER = "TBuf<> room; pipe.InitBuffer(room, {}); auto t = room.Get<A>();\n"
FENCE = " PipeBarrier<PIPE_ALL>();\n"


def through_ub(load, store, size=1024):
    return BUFFER.format(size) + load + FENCE + store


def test_datacopy_rounds_down_and_says_so(lab):
    run = lab.run(through_ub("DataCopy(t, aGm, 256);", "DataCopy(yGm, t, 21);"))
    assert run.output[:16].tolist() == list(range(16))
    assert run.output[16:].isnan().all()
    assert run.kinds == [("tail-alignment", "warning")]
    assert "DataCopy(yGm, t, 21)" in run.line(run.findings[0].location)
    assert lab.run(through_ub("DataCopy(t, aGm, 256);", "DataCopy(yGm, t, 24);")).findings == []


def test_gaps_count_blocks_or_bytes(lab):
    by_blocks = lab.run(through_ub("DataCopy(t, aGm, {2, 1, 3, 0});", "DataCopy(yGm, t, 16);")).output
    assert by_blocks[:16].tolist() == [*range(8), *range(32, 40)]
    load = "DataCopyPad(t, aGm, DataCopyExtParams{2, 12, 8, 0, 0}, {});"
    by_bytes = lab.run(through_ub(load, "DataCopyPad(yGm, t, DataCopyExtParams{2, 12, 0, 4, 0});")).output
    assert by_bytes[:8].nan_to_num(-1).tolist() == [0, 1, 2, -1, 5, 6, 7, -1]


@pytest.mark.parametrize(
    ("padding", "expected"),
    [("{true, 0, 0, 9}", [4, 5, 6, 4, 4, 4, 4, 4]), ("{true, 2, 1, 9}", [9, 9, 4, 5, 6, 9, 9, 9])],
)
def test_datacopypad_fill(lab, padding, expected):
    load = f"DataCopyPad(t, aGm[4], DataCopyExtParams{{1, 12, 0, 0, 0}}, DataCopyPadExtParams<A>{padding});"
    assert lab.run(through_ub(load, "DataCopy(yGm, t, 8);")).output[:8].tolist() == expected


def test_fresh_ub_is_dirty(lab):
    assert lab.run(through_ub("", "DataCopy(yGm, t, 256);"), out=torch.zeros(256)).output.isnan().all()


def test_buffers_lie_back_to_back_so_an_overrun_hits_the_neighbour(lab):
    body = """TBuf<> one, two; pipe.InitBuffer(one, 33); pipe.InitBuffer(two, 64);
              Duplicate(two.Get<A>(), 1.0f, 16);
              Duplicate(one.Get<A>(), 2.0f, {});{} DataCopy(yGm, two.Get<A>(), 16);"""
    run = lab.run(body.format(20, FENCE))
    assert run.output[:16].tolist() == [2] * 4 + [1] * 12
    assert run.kinds == [("ub-bounds", "warning")]
    assert "of one" in run.findings[0].message
    assert lab.run(body.format(16, FENCE)).findings == []


def test_ub_holds_192_kb(lab):
    touch = "Duplicate(t, 0.0f, t.GetSize());"
    assert lab.run(BUFFER.format(192 * 1024) + touch).findings == []
    assert lab.run(BUFFER.format(192 * 1024 + 32) + touch).kinds == [("ub-budget", "error")]
    assert lab.run(BUFFER.format(192 * 1024 + 32)).kinds == [("ub-budget", "warning")]


def test_a_misaligned_operand_faults(lab):
    assert lab.run(BUFFER.format(1024) + "Duplicate(t[3], 0.0f, 8);").kinds == [("ub-alignment", "error")]
    assert lab.run(BUFFER.format(1024) + "Duplicate(t[8], 0.0f, 8); t.SetValue(3, 1);").findings == []


@pytest.mark.parametrize(
    ("access", "kinds"),
    [
        ("DataCopy(t, aGm[252], 8);", []),
        ("DataCopy(t, aGm[1000], 8);", [("gm-bounds", "warning")]),
        ("DataCopy(t, aGm[10000000], 8);", [("gm-bounds", "error")]),
        ("DataCopy(yGm[248], t, 8);", []),
        ("DataCopy(yGm[252], t, 8);", [("gm-bounds", "warning")]),
        ("DataCopy(yGm[1000], t, 8);", [("gm-bounds", "error")]),
        ("yGm.SetValue(-1, 0);", [("gm-bounds", "error")]),
    ],
)
def test_gm_overruns_by_how_much_harm_they_do(lab, access, kinds):
    assert lab.run(BUFFER.format(1024) + access).kinds == kinds


def test_atomic_add_sums_over_cores_without_a_race(lab):
    body = through_ub("DataCopy(t, aGm, 256);", "SetAtomicAdd<A>(); DataCopy(yGm, t, 256); SetAtomicNone();")
    run = lab.run(body, out=torch.ones(256), blocks=5)
    assert torch.equal(run.output, 1 + 5 * torch.arange(256.0))
    assert run.findings == []


def test_a_tensor_knows_its_size_and_place(lab):
    body = """TBuf<> room; pipe.InitBuffer(room, 100); auto part = room.GetWithOffset<A>(5, 64);
              part.SetValue(1, 42); yGm.SetValue(0, room.Get<A>().GetValue(17));
              yGm.SetValue(1, room.Get<A>().GetSize()); yGm.SetValue(2, part.GetSize());
              yGm.SetValue(3, room.Get<A>()[8].ReinterpretCast<half>().GetSize());
              yGm.SetValue(4, GetUserWorkspace(first) - first); yGm.SetValue(5, min(3, int64_t{2}));
              if ASCEND_IS_AIV { yGm.SetValue(6, IsSameType<A, float>::value); }
              if ASCEND_IS_AIC { yGm.SetValue(6, 9); }"""
    assert lab.run(body).output[:7].tolist() == [42, 32, 5, 48, 16 << 20, 2, 1]


def test_printf_and_dump_use_the_devices_format(lab):
    printing = 'printf("n=%d x=%f %s 100%%\\n", -3, half(1.5f), "hi"); DumpTensor(t[8], 7, 3);'
    assert lab.run(through_ub("DataCopy(t, aGm, 256);", printing)).launch.log == (
        "[AIV Block 0/1] n=-3 x=1.500000 hi 100%\n"
        "DumpTensor: desc=7, addr=20, data_type=float32, position=UB, dump_size=3\n[8.000000, 9.000000, 10.000000]\n"
    )


@pytest.mark.parametrize(
    ("statement", "kind"),
    [
        ("*(volatile int*)(first - (1 << 20)) = 1;", "crash"),
        ("volatile int zero = 0; yGm.SetValue(0, (zero + 7) / zero); Trap();", "crash"),
        ("for (volatile int i = 0; i < 1;) {}", "hang"),
        ("while (aGm.GetValue(0) == 0) {}", "hang"),
    ],
)
def test_a_crash_or_an_endless_loop_is_a_finding_on_its_line(lab, statement, kind):
    run = lab.run(f"yGm.SetValue(0, 1);\n{statement}\nyGm.SetValue(1, 1);", seconds=0.2)
    assert run.kinds == [(kind, "error")]
    assert run.line(run.findings[0].location) == statement


def test_the_device_runs_torch_and_keeps_views(lab):
    x = torch.randn(4, 6)
    on_device = x.to("npu:0")
    assert on_device.is_npu
    assert on_device.t().stride() == (1, 6)
    assert torch.empty_like(on_device.t()).is_contiguous()
    on_device[1, ::2] = 0
    x[1, ::2] = 0
    layer = torch.nn.Linear(6, 3)
    expected = layer(x)
    torch.testing.assert_close(layer.npu()(on_device).cpu(), expected)
    assert on_device[on_device > 0].sum().item() == pytest.approx(x[x > 0].sum().item())
    assert torch.empty(8, device="npu").isnan().all()
