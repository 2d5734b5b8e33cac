"""Accesses through raw pointers go through the cache and the checks, or else the launch is not checked."""

import pytest
import torch
from ascend_precision.backends.cpu.build.pointers import follows_raw_pointers, with_unqualified_casts_marked
from ascend_precision.backends.worker.recording.record import Recording
from ascend_precision.backends.worker.testing.statuses import EndOfTest, classify
from ascend_precision.core.trial import TestResult as Result

FLUSH = "DataCacheCleanAndInvalid<Y, CacheLine::ENTIRE_DATA_CACHE>(yGm);"
FENCE = "PipeBarrier<PIPE_ALL>();"
OPENING = """__gm__ A* x = (__gm__ A*)first; __gm__ Y* y = (__gm__ Y*)result; const int me = GetBlockIdx();
             TBuf<> room; pipe.InitBuffer(room, 1024); auto t = room.Get<A>(); auto u = (__ubuf__ A*)t.GetPhyAddr();"""
ROW = "struct Row { float values[5]; };"
COUNTED = torch.arange(256.0)


def event(name):
    return f"SetFlag<HardEvent::{name}>(EVENT_ID0); WaitFlag<HardEvent::{name}>(EVENT_ID0);"


def shares(share, statement):
    return f"for (int i = {share} * me; i < {share} * (me + 1); i++) {statement}"


# By name: the code, its blocks, the findings, and for a right kernel the start of its output.
CASES = {
    "shared-line": (shares(10, "y[i] = 2 * x[i];"), 4, [("cache-line", "error")], None),
    "own-lines": (shares(16, "y[i] = 2 * x[i];"), 4, [], 2 * COUNTED[:64]),
    "accumulates": (shares(10, "y[i] += x[i];"), 4, [("cache-line", "error")], None),
    "structures": ("((__gm__ Row*)y)[me] = ((__gm__ Row*)x)[me];", 4, [("cache-line", "error")], None),
    "structures-in-turn": (
        f"""for (int turn = 0; turn < 4; turn++) {{
                if (turn == me) {{ ((__gm__ Row*)y)[me] = ((__gm__ Row*)x)[me]; y[5 * me] += 0.0f * x[1]; {FLUSH} }}
                SyncAll();
            }}""",
        4,
        [],
        COUNTED[:20],
    ),
    "same-element": ("y[0] = me;", 4, [("core-overlap", "error")], None),
    "stale-load": (
        f"y[16 * me] = 1; SyncAll(); {FENCE} y[128 + 16 * me] = y[16 * (me ^ 1)];",
        2,
        [("cache-line", "error")],
        None,
    ),
    "polls": (
        f"y[16 * me] = 1; {FLUSH} while (y[16 * (me ^ 1)] == 0) {{ {FLUSH} }} y[16 * me + 1] = 2;",
        2,
        [],
        torch.tensor([1.0, 2.0]),
    ),
    "unflushed": (
        f"y[0] = 42; {FENCE} DataCopy(t, yGm, 8); {FENCE} DataCopy(yGm[64], t, 8);",
        1,
        [("cache-line", "error")],
        None,
    ),
    "overtakes-a-copy": (
        f"DataCopy(t, aGm[8], 8); {FENCE} DataCopy(yGm[64], t, 8); y[0] = y[64];",
        1,
        [("missing-sync", "error")],
        None,
    ),
    "writes-beyond": ("y[5000] = 1;", 1, [("gm-bounds", "error")], None),
    "reads-beyond": ("y[0] = x[3]; t.SetValue(0, x[5000]);", 1, [("gm-bounds", "warning")], COUNTED[3:4]),
    "ub-load-early": ("DataCopy(t, aGm, 8); y[0] = u[5];", 1, [("missing-sync", "error")], None),
    "ub-store-late": ("u[0] = 7; DataCopy(yGm, t, 8);", 1, [("missing-sync", "error")], None),
    "ub-in-order": (
        f"DataCopy(t, aGm, 8); {event('MTE2_S')} u[0] = u[5] + u[1]; {event('S_MTE3')} DataCopy(yGm, t, 8);",
        1,
        [],
        torch.tensor([6.0, 1.0]),
    ),
    "references-are-ordered": (
        "DataCopy(t, aGm, 8); t(0) = t(5) + t(1); DataCopy(yGm, t, 8);",
        1,
        [],
        torch.tensor([6.0, 1.0]),
    ),
    "ub-beyond": ("u[50000] = 1;", 1, [("ub-bounds", "error")], None),
    "unqualified": ("y[0] = ((A*)t.GetPhyAddr())[1];", 1, [("crash", "error")], None),
    "unqualified-later": (
        "uint64_t at = t.GetPhyAddr(); *reinterpret_cast<A*>(at) = 1;",
        1,
        [("crash", "error")],
        None,
    ),
}


@pytest.mark.parametrize("name", CASES)
def test_raw_accesses_are_checked(lab, name):
    _, blocks, kinds, expected = CASES[name]
    run = lab.run_one_of([case[0] for case in CASES.values()], list(CASES).index(name), OPENING, blocks=blocks, top=ROW)
    assert run.kinds == kinds
    if expected is not None:
        assert torch.equal(run.output[: len(expected)], expected)
    for finding in run.findings:
        assert run.line(finding.location) in CASES[name][0]


def test_a_half_that_a_call_returns_is_stored_through_the_cache(lab):
    top = "__attribute__((noinline)) half twice(float value) { return 2 * value; }"
    body = OPENING + shares(10, "y[i] = twice(i);")
    assert lab.run(body, COUNTED.half(), blocks=4, top=top).kinds == [("cache-line", "error")]


def test_a_store_that_the_text_does_not_show_is_not_checked(lab):
    top = "template <typename P> void put(P place) { place[3] = 1; }"
    run = lab.run("put(yGm.GetPhyAddr());", top=top)
    assert [hazard.kind.name for hazard in run.launch.hazards] == ["unseen-store"]
    for error, status in ((None, "unsupported"), (AssertionError("wrong values"), "failed")):
        result = Result("test", "passed", launches=[run.launch])
        classify(result, Recording(calls=[run.call]), EndOfTest(error))
        assert result.status == status


@pytest.mark.parametrize(
    "code",
    [
        "__gm__ float* p = (__gm__ float*)x; p[i] = 0;",
        "auto p = reinterpret_cast<__gm__ float*>(x); auto q = p + 4; *q = 0;",
        "((__gm__ half*)x)[i] = 0;",
        "*((__gm__ int*)x + i) = 0;",
        "if (last) *reinterpret_cast<__gm__ int*>(x) = 0;",
        "x[i] = 1;",
        "((float*)x)[i] = 1;",
        "yGm.GetPhyAddr()[i] = 1;",
        "auto p = yGm.GetPhyAddr(); p[i] = 1;",
        "; *yGm.GetPhyAddr(3) = 1;",
        "using Out = __gm__ float*; Out p = (Out)x;",
        "template <class T> void put(T* to) { to[0] = 1; } put((__gm__ float*)x);",
        "__gm__ Totals* totals = (__gm__ Totals*)x; totals->sum = 0;",
        "__gm__ float* p = (__gm__ float*)x + tiling.offset; p[0] = 1;",
        "__ubuf__ float* p = (__ubuf__ float*)t.GetPhyAddr(); sum += p[i];",
    ],
)
def test_raw_pointers_are_found(code):
    assert follows_raw_pointers([f"void kernel(GM_ADDR x, GM_ADDR tiling) {{ {code} }}".encode()])


@pytest.mark.parametrize(
    "code",
    [
        "xGm.SetGlobalBuffer((__gm__ float*)x + n * GetBlockIdx(), n); DataCopy(t, xGm[at], n);",
        "__gm__ float* start = (__gm__ float*)x + n; xGm.SetGlobalBuffer(start); DataCopy(t[8], xGm[at], n * size);",
        "auto data = (__gm__ MyTiling*)tiling; n = data->length;",
        "__gm__ uint32_t* words = reinterpret_cast<__gm__ uint32_t*>(tiling); n = words[1];",
        "n = *(__gm__ uint32_t*)((__gm__ uint8_t*)tiling + 4);",
        "LocalTensor<float> x = queue.DeQue<float>(); Abs(x[8], x[8], 8);",
        "lists[i] = (uint64_t)t[16 * i].GetPhyAddr(); // p[0] of __gm__ float* p",
        "vcadd((__ubuf__ float*)t.GetPhyAddr(), (__ubuf__ float*)u.GetPhyAddr(), 1, 1, 1, 8, true);",
    ],
)
def test_other_kernels_are_built_as_they_are(code):
    text = f"void kernel(GM_ADDR x, GM_ADDR tiling) {{ {code} }}".encode()
    assert not follows_raw_pointers([text])
    assert with_unqualified_casts_marked(text) == text


def test_an_alias_may_hold_the_qualifier():
    text = b"using Local = __ubuf__ float; void f() { auto p = (Local*)t.GetPhyAddr(); }"
    assert with_unqualified_casts_marked(text) == text
