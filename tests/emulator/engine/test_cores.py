"""Several cores: waiting for each other, overlapping, the scalar cache, atomics and kernel types."""

import platform

import pytest
import torch

FLUSH = "DataCacheCleanAndInvalid<Y, CacheLine::ENTIRE_DATA_CACHE>(yGm);"
ROOM = "TBuf<> room; pipe.InitBuffer(room, 1024); auto t = room.Get<A>(); auto scratch = room.Get<int32_t>();\n"
ZEROS = torch.zeros(256, dtype=torch.int32)
POLL = f"bGm.SetValue(16 * me, 1); {FLUSH} while (bGm.GetValue(16 * next) == 0) {{ {FLUSH} }}"


def exchange(sync, flush=FLUSH):
    """Each core writes its number, then reads its neighbour's."""
    return f"""{ROOM} int me = GetBlockIdx(), next = (me + 1) % GetBlockNum();
               yGm.SetValue(16 * me, 100 + me); {flush}
               {sync}
               yGm.SetValue(128 + 16 * me, yGm.GetValue(16 * next));"""


@pytest.mark.parametrize(
    "sync",
    [
        "SyncAll();",
        "SyncAll(bGm, scratch);",
        "CrossCoreSetFlag<0, PIPE_MTE3>(3); CrossCoreWaitFlag(3);",
        "IBSet(bGm, scratch, me, 0); IBWait(bGm, scratch, next, 0);",
        POLL,
    ],
    ids=["hardware", "software", "flags", "handshake", "polling"],
)
def test_cores_can_wait_for_each_other(lab, sync):
    run = lab.run(exchange(sync), b=ZEROS, blocks=4)
    assert run.output[128:192:16].tolist() == [101, 102, 103, 100]
    assert run.findings == []


def test_cores_that_do_not_wait_race(lab):
    assert lab.run(exchange(""), blocks=4).kinds == [("core-overlap", "error")]


def test_syncall_does_not_flush_the_scalar_cache(lab):
    (finding,) = lab.run(exchange("SyncAll();", flush=""), blocks=4).findings
    assert (finding.kind.name, finding.severity) == ("cache-line", "error")
    assert "DataCacheCleanAndInvalid" in str(finding.message)


def test_polling_a_cached_line_never_sees_the_flag(lab):
    run = lab.run(exchange(POLL.replace(f"{{ {FLUSH} }}", "{}")), b=ZEROS, blocks=4, seconds=1000)
    assert ("cache-line", "error") in run.kinds


def test_cores_may_write_the_same_value_to_one_place(lab):
    assert lab.run("yGm.SetValue(0, 7);", blocks=4).findings == []
    assert lab.run("yGm.SetValue(0, GetBlockIdx());", blocks=4).kinds == [("core-overlap", "error")]


@pytest.mark.parametrize(("pitch", "kinds"), [(1, [("cache-line", "error")]), (16, [])])
def test_a_shared_line_shows_however_long_and_unevenly_the_cores_read_before_they_store(lab, pitch, kinds):
    body = f"""float sum = 0;
        for (int i = 0; i < 1100 + 330 * GetBlockIdx(); i++) sum += aGm.GetValue(16 * i);
        yGm.SetValue({pitch} * GetBlockIdx(), sum);"""
    assert lab.run(body, torch.ones(40000), out=torch.zeros(256), blocks=4).kinds == kinds


@pytest.mark.parametrize(("share", "kinds"), [(10, [("cache-line", "error")]), (16, [])])
def test_scalar_stores_of_two_cores_must_not_share_64_bytes(lab, share, kinds):
    body = f"for (int i = {share} * GetBlockIdx(); i < {share} * (GetBlockIdx() + 1); i++) yGm.SetValue(i, i);"
    run = lab.run(body, out=torch.zeros(256), blocks=4)
    assert run.kinds == kinds
    assert torch.equal(run.output[: 4 * share], torch.arange(4.0 * share)) == (not kinds)


@pytest.mark.parametrize(("flush", "kinds"), [("", [("cache-line", "error")]), (FLUSH, [])])
def test_a_copy_bypasses_the_cache(lab, flush, kinds):
    body = f"""{ROOM} bGm.SetValue(0, 42); {flush} PipeBarrier<PIPE_ALL>();
               DataCopy(t, bGm, 8); PipeBarrier<PIPE_ALL>(); DataCopy(yGm, t, 8);"""
    assert lab.run(body, out=torch.zeros(256)).kinds == kinds


@pytest.mark.parametrize(
    ("body", "blocks", "message", "evidence"),
    [
        ("SyncAll();", 49, "Cores 0 to 47 wait in SyncAll", "1 of the blocks cannot start"),
        ("if (GetBlockIdx() != 2) SyncAll();", 4, "Cores 0, 1, 3 wait in SyncAll", "1 of the other cores have ended"),
        ("if (GetBlockIdx()) CrossCoreWaitFlag(1);", 2, "Core 1 waits for the cross-core flag 1", "can signal"),
        ("if (GetBlockIdx()) while (aGm.GetValue(3) == 3) {}", 2, "Core 1 waits in a loop for byte 12", "have ended"),
    ],
)
def test_a_hang_says_who_waits_for_what_without_a_time_limit(lab, body, blocks, message, evidence):
    (finding,) = lab.run(body, blocks=blocks, seconds=1e5).findings
    assert (finding.kind.name, finding.severity) == ("hang", "error")
    assert message in str(finding.message)
    assert evidence in str(finding.evidence[0])


def test_a_long_loop_over_one_value_is_no_hang(lab):
    body = "float sum = 0; for (int i = 0; i < 100000; i++) sum += aGm.GetValue(1); yGm.SetValue(0, sum);"
    run = lab.run(body)
    assert (run.output[0], run.findings) == (100000, [])
    assert lab.run("SyncAll();", blocks=48).findings == []


@pytest.mark.parametrize(
    ("body", "kinds"),
    [
        ("KERNEL_TASK_TYPE_DEFAULT(KERNEL_TYPE_MIX_AIV_1_0); SyncAll();", []),
        ("KERNEL_TASK_TYPE_DEFAULT(KERNEL_TYPE_AIV_ONLY); SyncAll();", [("flag-protocol", "error")]),
        ("KERNEL_TASK_TYPE_DEFAULT(KERNEL_TYPE_MIX_AIV_1_0); SyncAll<false>();", [("hang", "error")]),
        ("for (int i = 0; i < 15; i++) CrossCoreSetFlag<0, PIPE_V>(1);", [("flag-protocol", "warning")]),
        ("for (int i = 0; i < 16; i++) CrossCoreSetFlag<0, PIPE_V>(1);", [("hang", "error")]),
        (
            ROOM + "GlobalTensor<int32_t> w; w.SetGlobalBuffer((int32_t*)result); SyncAll(w, scratch);",
            [("hang", "error")],
        ),
    ],
)
def test_what_synchronising_cores_requires(lab, body, kinds):
    assert lab.run(body, blocks=2).kinds == kinds


def test_a_mixed_kernel_has_two_vector_cores_to_a_block(lab):
    body = """KERNEL_TASK_TYPE_DEFAULT(KERNEL_TYPE_MIX_AIC_1_2); if ASCEND_IS_AIC { return; }
              auto y = yGm[16 * GetBlockIdx()];
              y.SetValue(0, GetBlockNum()); y.SetValue(1, GetSubBlockIdx()); y.SetValue(2, GetSubBlockNum());
              y.SetValue(3, get_block_idx());"""
    run = lab.run(body, blocks=3)
    assert run.output.view(16, 16)[:6, :4].tolist() == [[3, core % 2, 2, core // 2] for core in range(6)]
    assert run.launch.is_mixed


@pytest.mark.parametrize("dtype", [torch.float16, torch.bfloat16, torch.float32, torch.int8, torch.int16, torch.int32])
def test_atomic_stores(lab, dtype):
    a, start = torch.randint(-20, 20, (4, 3, 32)).to(dtype), torch.randint(-20, 20, (3, 32)).to(dtype)
    stores = "".join(
        f"SetAtomic{mode}<A>(); DataCopy(yGm[{32 * row}], t[{32 * row}], 32);"
        for row, mode in enumerate(("Add", "Max", "Min"))
    )
    body = f"{ROOM} DataCopy(t, aGm[96 * GetBlockIdx()], 96); PipeBarrier<PIPE_ALL>(); {stores}"
    run = lab.run(f"{body} SetAtomicNone();", a, out=start, blocks=4)
    both = torch.cat([a, start[None]]).float()
    assert run.output.tolist() == [both[:, 0].sum(0).tolist(), both[:, 1].amax(0).tolist(), both[:, 2].amin(0).tolist()]
    assert run.findings == []


@pytest.mark.parametrize(("barrier", "kinds"), [("", [("missing-sync", "error")]), ("PipeBarrier<PIPE_MTE3>();", [])])
def test_an_atomic_store_may_overtake_the_store_that_clears_its_target(lab, barrier, kinds):
    body = f"""{ROOM} Duplicate(t, 0.0f, 8); Duplicate(t[8], 5.0f, 8); PipeBarrier<PIPE_ALL>();
               DataCopy(yGm, t, 8); {barrier}
               SetAtomicAdd<A>(); DataCopy(yGm, t[8], 8); SetAtomicNone();"""
    assert lab.run(body, out=torch.ones(8)).kinds == kinds


@pytest.mark.parametrize(("sync", "kinds"), [("", [("core-overlap", "error")]), ("SyncAll();", [])])
def test_a_small_sum_shows_a_race_with_the_core_that_clears_it(lab, sync, kinds):
    body = f"""{ROOM} Duplicate(t, 0.0f, 8); Duplicate(t[8], 1e-4f, 8); PipeBarrier<PIPE_ALL>();
               if (GetBlockIdx() == 0) DataCopy(yGm, t, 8);
               PipeBarrier<PIPE_ALL>(); {sync}
               SetAtomicAdd<A>(); DataCopy(yGm, t[8], 8); SetAtomicNone();"""
    assert lab.run(body, out=torch.zeros(8), blocks=4).kinds == kinds


def test_the_rounding_of_atomic_sums_is_not_put_down_to_a_harmless_race(lab):
    body = f"""{ROOM} DataCopy(t, aGm[8 * GetBlockIdx()], 8); DataCopy(t[8], yGm[8], 8); PipeBarrier<PIPE_ALL>();
               if (GetBlockIdx() == 0) DataCopy(yGm[8], t, 8);
               SetAtomicAdd<A>(); DataCopy(yGm, t, 8); SetAtomicNone();"""
    assert lab.run(body, torch.rand(256), out=torch.zeros(16), blocks=32).kinds == []


@pytest.mark.parametrize(("sync", "kinds"), [("", [("core-overlap", "error")]), ("SyncAll();", [])])
def test_a_race_over_a_term_smaller_than_the_rounding_of_other_orders_is_found(lab, sync, kinds):
    # Core 0 sets the sums to 1, which wipes out what the others have added: a few millionths.
    body = f"""{ROOM} Duplicate(t, 1.0f, 8); Duplicate(t[8], 1e-6f, 8); PipeBarrier<PIPE_ALL>();
               if (GetBlockIdx() == 0) DataCopy(yGm, t, 8);
               PipeBarrier<PIPE_ALL>(); {sync}
               SetAtomicAdd<A>(); DataCopy(yGm, t[8], 8); SetAtomicNone();"""
    assert lab.run(body, out=torch.zeros(8), blocks=4).kinds == kinds


def test_atomic_terms_that_cancel_are_not_put_down_to_a_harmless_race(lab):
    body = f"""{ROOM} DataCopy(t, aGm[8 * GetBlockIdx()], 8); DataCopy(t[8], yGm[8], 8); PipeBarrier<PIPE_ALL>();
               if (GetBlockIdx() == 0) DataCopy(yGm[8], t, 8);
               SetAtomicAdd<A>(); DataCopy(yGm, t, 8); SetAtomicNone();"""
    terms = torch.tensor([1.0, 1e8, -1e8]).repeat_interleave(8)  # 0 in this order, and 1 in the reverse
    assert lab.run(body, terms, out=torch.zeros(16), blocks=3).kinds == []


def test_the_atomic_mode_must_be_turned_off(lab):
    assert lab.run("SetAtomicAdd<A>();").kinds == [("atomic-mode", "warning")]
    assert lab.run("SetAtomicAdd<A>(); InitSocState();").findings == []


@pytest.mark.skipif(platform.machine() != "x86_64", reason="other hosts do not trap")
@pytest.mark.parametrize("integer", ["uint8_t", "uint16_t", "int32_t", "uint64_t"])
def test_a_division_by_zero_is_an_error_only_if_its_result_matters(lab, integer):
    body = f"""volatile {integer} count = 7, parts[] = {{1, 0}}; volatile {integer} share = count / parts[1];
               yGm.SetValue(0, bGm.GetValue(0) ? share : count);"""
    idle, used = (lab.run(body, b=torch.tensor([flag]), out=torch.zeros(8)) for flag in (0.0, 1.0))
    assert (idle.output[0], idle.kinds) == (7, [("crash", "warning")])
    assert used.kinds == [("crash", "error")]
    assert "count / parts[1]" in used.line(used.findings[0].location)
