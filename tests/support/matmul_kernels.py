"""Kernels on the Matmul object whose cases share one build, and the checks of their results."""

import torch

from .matrices import whole

FIELDS = """usedCoreNum M N Ka Kb singleCoreM singleCoreN singleCoreK baseM baseN baseK depthA1 depthB1 stepM stepN
    isBias transLength iterateOrder shareMode shareL1Size shareL0CSize shareUbSize batchM batchN singleBatchM
    singleBatchN stepKa stepKb depthAL1CacheUB depthBL1CacheUB dbL0A dbL0B dbL0C ALayoutInfoB ALayoutInfoS ALayoutInfoN
    ALayoutInfoG ALayoutInfoD BLayoutInfoB BLayoutInfoS BLayoutInfoN BLayoutInfoG BLayoutInfoD CLayoutInfoB
    CLayoutInfoS1 CLayoutInfoN CLayoutInfoG CLayoutInfoS2 BatchNum mxTypePara""".split()  # noqa: SIM905
M, N, K = 40, 56, 48
PART = 1 << 18  # the bytes from one operand to the next in the first argument, and from one result to the next
WORKSPACE_WORDS = 3 << 20
CONTRACT, HANG, RACE = ("matmul-contract", "error"), ("hang", "error"), ("missing-sync", "error")

COMMON = """
#include "lib/matmul_intf.h"
template <typename T, bool turns = false, CubeFormat format = CubeFormat::ND, LayoutMode layout = LayoutMode::NONE>
using InGm = MatmulType<TPosition::GM, format, T, turns, layout>;
template <typename T, TPosition position = TPosition::VECIN, CubeFormat format = CubeFormat::ND>
using At = MatmulType<position, format, T>;
using Half = InGm<half>;
using Real = InGm<float>;
template <typename T>
GlobalTensor<T> part(GM_ADDR all, int number) {
    GlobalTensor<T> tensor;
    tensor.SetGlobalBuffer((__gm__ T*)(all + (number << 18)));
    return tensor;
}
template <typename T>
LocalTensor<T> local(TPipe& pipe, int elements) {
    TBuf<TPosition::VECCALC> buffer;
    pipe.InitBuffer(buffer, elements * sizeof(T));
    return buffer.Get<T>();
}
constexpr MatmulConfig with(bool MatmulConfig::*option, bool value = true, MatmulConfig config = CFG_NORM) {
    config.*option = value;
    return config;
}
#define OBJECT(...) Matmul<__VA_ARGS__> mm; REGIST_MATMUL_OBJ(&pipe, GetSysWorkSpacePtr(), mm, &t);
#define OPERANDS(T) mm.SetTensorA(part<T>(first, 0)); mm.SetTensorB(part<T>(first, 1));
"""
OPENING = """
    const int chosen = bGm.GetValue(0), option = bGm.GetValue(1);
    int32_t words[50];
    for (int i = 0; i < 50; ++i) words[i] = bGm.GetValue(2 + i);
    TCubeTiling t;
    __builtin_memcpy(&t, words, sizeof(t));
    auto a = part<half>(first, 0), b = part<half>(first, 1);
    auto bias = part<float>(first, 2), y = part<float>(result, 0), z = part<float>(result, 1);
"""


class Kernel:
    """Named bodies in one kernel. The second argument chooses one, and has a number for it and the tiling."""

    def __init__(self, top, opening, bodies, words=64):
        self._names, self._words = list(bodies), words
        self._top = top
        self._body = OPENING + opening
        self._body += "".join(f"if (chosen == {at}) {{\n{body}\n}}\n" for at, body in enumerate(bodies.values()))

    def run(self, lab, name, *operands, option=0, shape=(M, N, K), words=None, **changes):
        m, n, k = shape
        tiling = {"M": m, "N": n, "Ka": k, "Kb": k, "singleCoreM": m, "singleCoreN": n, "singleCoreK": k}
        tiling |= {"baseM": 16, "baseN": 16, "baseK": 16, "stepM": 1, "stepN": 1, "isBias": 1} | changes
        settings = torch.zeros(words or self._words, dtype=torch.int32)
        settings[:52] = torch.tensor([self._names.index(name), option, *(tiling.get(field, 0) for field in FIELDS)])
        packed = torch.zeros(4, PART, dtype=torch.uint8)
        for place, operand in zip(packed, operands or factors(), strict=False):
            place[: operand.nbytes] = operand.contiguous().flatten().view(torch.uint8)
        return lab.run(self._body, packed, settings, torch.zeros(2, PART, dtype=torch.uint8), top=self._top)


def factors(dtype=torch.float16, shape=(M, N, K)):
    m, n, k = shape
    torch.manual_seed(0)
    return whole(m, k, dtype=dtype), whole(k, n, dtype=dtype), whole(n, dtype=torch.float32)


def product(a, b, *_):
    return a.float() @ b.float()


def result(run, *shape, dtype=torch.float32, number=0):
    return run.output[number].view(dtype)[: torch.Size(shape).numel()].view(shape)


def check(run, expected, number=0):
    assert run.findings == []
    found = result(run, *expected.shape, dtype=expected.dtype, number=number)
    torch.testing.assert_close(found, expected, rtol=0, atol=0)
    assert not run.output[number][expected.nbytes :].any()


def is_refused(run):
    return [hazard.kind.name for hazard in run.launch.hazards] == ["unsupported"]


def pieces(matrix, places):
    """Returns these base blocks one after the other, each packed at its own width."""
    packed = torch.zeros(len(places), 16 * 16)
    for room, (i, j) in zip(packed, places, strict=True):
        piece = matrix[16 * i : 16 * i + 16, 16 * j : 16 * j + 16].flatten()
        room[: len(piece)] = piece
    return packed


DOWN_FIRST = [(i, j) for j in range(4) for i in range(3)]
