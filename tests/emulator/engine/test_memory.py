"""Copies, UB, GM, and the checkers that watch them. Each hazard has a valid look-alike."""

import pytest
import torch
from ascend_precision.core.trial import Schedule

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


def test_fresh_ub_holds_poison(lab):
    assert lab.run(through_ub("", "DataCopy(yGm, t, 256);"), out=torch.zeros(256)).output.isnan().all()


def test_buffers_lie_back_to_back_so_an_overrun_hits_the_neighbour(lab):
    body = """TBuf<> one, two; pipe.InitBuffer(one, 33); pipe.InitBuffer(two, 64);
              Duplicate(two.Get<A>(), 1.0f, 16);
              Duplicate(one.Get<A>(), 2.0f, {});{} DataCopy(yGm, two.Get<A>(), 16);"""
    run = lab.run(body.format(20, FENCE))
    assert run.output[:16].tolist() == [2] * 4 + [1] * 12
    assert run.kinds == [("ub-bounds", "warning")]
    assert "of one" in str(run.findings[0].message)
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
              SetSysWorkspace(first); yGm.SetValue(4, GetUserWorkspace(first) - first);
              yGm.SetValue(5, min(3, int64_t{2}));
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
        ("*(volatile int*)8 = 1;", "crash"),
        ("volatile int zero = 0; yGm.SetValue(0, (zero + 7) / zero); Trap();", "crash"),
        ("for (volatile int i = 0; i < 1;) {}", "hang"),
        ("while (aGm.GetValue(0) == 0) {}", "hang"),
    ],
)
def test_a_crash_or_an_endless_loop_is_a_finding_on_its_line(lab, statement, kind):
    run = lab.run(f"yGm.SetValue(0, 1);\n{statement}\nyGm.SetValue(1, 1);", seconds=0.2)
    assert run.kinds == [(kind, "error")]
    assert run.line(run.findings[0].location) == statement


@pytest.mark.parametrize(("step", "hangs"), [("i++", False), ("", True)])
def test_a_long_kernel_that_lives_in_vector_calls_hangs_only_if_it_gets_nowhere(lab, step, hangs):
    body = f"""TBuf<> buffer; pipe.InitBuffer(buffer, 1 << 17); auto work = buffer.Get<float>();
    Duplicate(work, 1.0f, 1 << 15);
    for (volatile int i = 0; i < 256; {step}) {{
        Duplicate(work, aGm.GetValue(+i), 8);
        for (int k = 0; k < 100; k++) Sqrt(work, work, 1 << 15);
    }}"""
    assert (("hang", "error") in lab.run(body, seconds=0.8 if hangs else 0.1, schedule=Schedule()).kinds) == hangs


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


def test_the_padding_register_keeps_its_value(lab):
    load = "DataCopyPad(t[{}], aGm, DataCopyExtParams{{1, 12, 0, 0, 0}}, DataCopyPadExtParams<A>{{false, 0, 5, 9}});"
    run = lab.run(through_ub(load.format(0) + "SetPadValue(7.0f);" + load.format(8), "DataCopy(yGm, t, 16);"))
    assert run.output[:16].nan_to_num(-1).tolist() == [0, 1, 2, *[-1] * 5, 0, 1, 2, *[7] * 5]


def test_narrow_copy_fields_truncate(lab):
    a = torch.arange(20000.0)
    load = "uint32_t bytes = 65536 + 32; DataCopyPad(t, aGm, DataCopyParams(1, bytes, 0, 0), DataCopyPadParams());"
    assert (
        lab.run(through_ub(load, "DataCopy(yGm, t, 16);"), a).output[:16].isnan().tolist() == [False] * 8 + [True] * 8
    )
    bursts = "DataCopy(t, aGm, DataCopyParams({}, 1, 0, 0));"
    assert lab.run(BUFFER.format(131072) + bursts.format(4096), a.repeat(2)).kinds == [("narrow-field", "warning")]
    assert lab.run(BUFFER.format(131072) + bursts.format(4095), a.repeat(2)).findings == []


def test_gm_needs_element_alignment_for_datacopy_only(lab):
    odd = BUFFER.format(64) + "aGm.SetGlobalBuffer((A*)(first + 2));"
    assert lab.run(odd + "DataCopy(t, aGm, 8);").kinds == [("gm-alignment", "error")]
    assert lab.run(odd + "DataCopyPad(t, aGm, DataCopyExtParams{1, 32, 0, 0, 0}, {});").findings == []


def test_a_reduction_may_write_to_any_element(lab):
    fill = BUFFER.format(1024) + "Duplicate(t, 1.0f, 64);"
    assert lab.run(fill + "ReduceSum(t[65], t, t[128], 64);").findings == []
    assert lab.run(fill + "ReduceMax(t[65], t, t[128], 64, true);").kinds == [("ub-alignment", "error")]


def test_an_excess_of_buffers_comes_with_their_table(lab):
    body = "TQue<TPosition::VECIN, 1> q; pipe.InitBuffer(q, 2, 65536);\n" + BUFFER.format(70000)
    (finding,) = lab.run(body + "Duplicate(t, 0.0f, t.GetSize());").findings
    assert tuple(map(str, finding.evidence[:2])) == (
        "q: 2 x 65536 bytes, from 0 to 131072.",
        "room: 1 x 70016 bytes, from 131072 to 201088.",
    )


def test_one_short_buffer_is_one_finding_on_any_number_of_lines_and_cores(lab):
    (finding,) = lab.run(
        BUFFER.format(32) + "Duplicate(t, 1.0f, 16);\nAbs(t, t, 16);\nExp(t, t, 16);", blocks=8
    ).findings
    assert [str(entry.message) for entry in finding.related] == ["the buffer's size is set here", *["so does this"] * 2]


@pytest.mark.parametrize(("size", "kinds"), [(184 * 1024, []), (185 * 1024, [("ub-bounds", "warning")])])
def test_select_uses_ub_from_184_kb_on(lab, size, kinds):
    select = """Duplicate(t, 0.0f, 64);
                Select(t, t.ReinterpretCast<uint8_t>(), t, 1.0f, SELMODE::VSEL_TENSOR_SCALAR_MODE, 64);"""
    assert lab.run(BUFFER.format(size) + select).kinds == kinds


@pytest.mark.parametrize(("size", "kinds"), [(191 * 1024, []), (192 * 1024, [("not-on-device", "error")])])
def test_a_high_level_call_needs_spare_ub(lab, size, kinds):
    assert lab.run(BUFFER.format(size) + "Duplicate(t, 0.0f, 8); Tanh(t[8], t, 8);").kinds == kinds


@pytest.mark.parametrize(("target", "kinds"), [("t[64]", [("operand-overlap", "warning")]), ("t", []), ("t[128]", [])])
def test_a_repeat_may_not_feed_the_next(lab, target, kinds):
    assert lab.run(BUFFER.format(1024) + f"Duplicate(t, 1.0f, 128); Abs({target}, t, 128);").kinds == kinds


@pytest.mark.parametrize(("source", "count"), [("a", 1), ("y", 0)])
def test_a_result_that_is_overwritten_unread_is_a_note(lab, source, count):
    run = lab.staged(f"Add(y, y, a, 8);\nExp(y, {source}, 8);", torch.ones(8))
    assert [(note.severity, run.line(note.location).strip()) for note in run.remarks] == [
        ("note", "Add(y, y, a, 8);")
    ] * count


def test_references_to_elements_read_and_write(lab):
    body = BUFFER.format(64) + "t(0) = aGm(3); t(1) = 5; t(0) += t(1); yGm(2) = t(0); yGm(3) = yGm(2) * 2;"
    run = lab.run(body, out=torch.zeros(4))
    assert (run.output.tolist(), run.findings) == ([0, 0, 8, 16], [])


@pytest.mark.parametrize(("count", "kinds"), [(40, []), (41, [("ub-bounds", "warning")])])
def test_references_in_a_loop_are_checked_to_its_end(lab, count, kinds):
    body = f"""Duplicate(t, 1.0f, 40);
        for (int i = 1; i < {count}; ++i) t(i) += t(i - 1);
        for (int i = 0; i < 20; ++i) {{ A &low = t(i), &high = t(39 - i), kept = low; low = high, high = kept; }}"""
    run = lab.run(BUFFER.format(160) + body + "DataCopy(yGm, t, 40);", out=torch.zeros(40))
    assert (run.output.tolist(), run.kinds) == (list(range(40, 0, -1)), kinds)


@pytest.mark.parametrize(("last", "kinds"), [(199, []), (5000, [("gm-bounds", "warning")])])
def test_each_of_many_scalar_sites_keeps_its_own_checks(lab, last, kinds):
    reads = "".join(f"sum += aGm.GetValue({at} + i);\n" for at in range(199))
    body = f"A sum = 0; for (int i = 0; i < 3; ++i) {{ {reads} aGm.GetValue(i ? {last} : 0); }} yGm.SetValue(0, sum);"
    run = lab.run(body, out=torch.zeros(1))
    assert (run.output.item(), run.kinds) == (sum(at + i for at in range(199) for i in range(3)), kinds)


@pytest.mark.parametrize(
    ("start", "end", "kinds"),
    [
        ("TPipe own;", "queue.FreeTensor(t);", []),
        ("TPipe& own = pipe; own.Reset();", "queue.FreeTensor(t);", []),
        ("TPipe own;", "if (i != 7) queue.FreeTensor(t);", [("queue-protocol", "warning")]),
    ],
)
def test_a_loop_may_set_up_its_buffers_any_number_of_times(lab, start, end, kinds):
    body = f"""{"" if "Reset" in start else "pipe.Destroy();"} for (int i = 0; i < 20000; ++i) {{
        {start} TQue<TPosition::VECIN, 1> queue; own.InitBuffer(queue, 2, 32);
        auto t = queue.AllocTensor<A>(); t.SetValue(0, i); yGm.SetValue(0, t.GetValue(0)); {end} }}"""
    run = lab.run(body, out=torch.zeros(1))
    assert (run.output.item(), run.kinds) == (19999, kinds)


@pytest.mark.parametrize("call", ["InitGlobalMemory", "InitOutput<A>", "Fill"])
def test_filling_gm(lab, call):
    run = lab.run(f"{call}(yGm, 20001, 3.0f);", out=torch.zeros(20005))
    assert (run.output.tolist(), run.findings) == ([3] * 20001 + [0] * 4, [])


def test_tiling_data_and_keys(lab):
    top = "struct Tiling { int32_t rows, columns; }"
    body = """REGISTER_TILING_DEFAULT(Tiling); GET_TILING_DATA(one, second);
              GET_TILING_DATA_WITH_STRUCT(Tiling, two, second);
              yGm.SetValue(0, one.rows); yGm.SetValue(1, two.columns);
              yGm.SetValue(2, TILING_KEY_IS(3)); yGm.SetValue(3, TILING_KEY_IS(0));"""
    run = lab.run(body, b=torch.tensor([5, 6], dtype=torch.int32), out=torch.zeros(4), top=top, tiling_key=3)
    assert run.output.tolist() == [5, 6, 1, 0]


def test_scalar_helpers(lab):
    values = {
        "AlignUp(33, ONE_BLK_SIZE)": 64,
        "DivCeil(257, ONE_REPEAT_BYTE_SIZE)": 2,
        "GetDataBlockSizeInBytes() * DEFAULT_REPEAT_STRIDE - MAX_REPEAT_TIMES": 1,
        "AscendCUtils::GetC0Count(sizeof(half))": 16,
        "sqrt(6.25f)": 2.5,
        "Std::max(2, 3) + Std::is_same<A, float>::value": 4,
        "Std::get<1>(Std::make_tuple(1, Std::ceil_align(33, 16)))": 48,
        "ToFloat(ToBfloat16(257.0f))": 256,
        "(ScalarCast<float, int32_t, RoundMode::CAST_ROUND>(-2.5f))": -3,
        "(ScalarCast<float, half, RoundMode::CAST_ODD>(2048.5f))": 2050,
        "g_coreType == AIV": 1,
        "(SetSysWorkspace(first), GetSysWorkSpacePtr() == first)": 1,
    }
    body = "ASSERT(false);" + "".join(f"yGm.SetValue({at}, {value});" for at, value in enumerate(values))
    assert lab.run(body, out=torch.zeros(len(values))).output.tolist() == list(values.values())
