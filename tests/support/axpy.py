"""A correct operator, z = alpha * x + y, whose parts can be exchanged one at a time."""

from string import Template

from ascend_precision.core.chips import find_chip
from ascend_precision.debugger.target.lookup import review_subject
from ascend_precision.instrument.cpp.program import Program
from ascend_precision.phases.review.review import review
from ascend_precision.projects.project import Project
from ascend_precision.projects.sources import read_sources

KERNEL = """#include "kernel_operator.h"
using namespace AscendC;

constexpr int32_t COPIES = 2;

extern "C" __global__ __aicore__ void axpy(GM_ADDR xAddress, GM_ADDR yAddress, GM_ADDR zAddress, int64_t total,
                                           int64_t share, int64_t tileLength, float alpha)
{
int64_t start = GetBlockIdx() * share;
$length
GlobalTensor<half> xGm, yGm, zGm;
xGm.SetGlobalBuffer((__gm__ half*)xAddress + start);
$bind
zGm.SetGlobalBuffer((__gm__ half*)zAddress + start);
TPipe pipe;
TQue<TPosition::VECIN, 1> xQueue, yQueue;
TQue<TPosition::VECOUT, 1> zQueue;
TBuf<TPosition::VECCALC> aBuffer, bBuffer, workBuffer;
pipe.InitBuffer(xQueue, COPIES, tileLength * sizeof(half));
pipe.InitBuffer(yQueue, COPIES, tileLength * sizeof(half));
pipe.InitBuffer(zQueue, COPIES, tileLength * sizeof(half));
pipe.InitBuffer(aBuffer, tileLength * sizeof(float));
$buffers
pipe.InitBuffer(workBuffer, 128);
LocalTensor<float> a = aBuffer.Get<float>(), b = bBuffer.Get<float>(), work = workBuffer.Get<float>();
for (int64_t tile = 0; tile * tileLength < length; tile++) {
int64_t n = length - tile * tileLength < tileLength ? length - tile * tileLength : tileLength;
$params
DataCopyPadExtParams<half> pad{false, 0, 0, 0};
LocalTensor<half> x = xQueue.AllocTensor<half>();
LocalTensor<half> y = yQueue.AllocTensor<half>();
DataCopyPad(x, xGm[tile * tileLength], params, pad);
$load
xQueue.EnQue(x);
yQueue.EnQue(y);
x = xQueue.DeQue<half>();
y = yQueue.DeQue<half>();
LocalTensor<half> z = zQueue.AllocTensor<half>();
$compute
$handover
$store
zQueue.FreeTensor(z);
}
}
"""
HOST = """#include "torch_kernel_helper.h"
#include "aclrtlaunch_axpy.h"

$host_constants

at::Tensor axpy(const at::Tensor& x, const at::Tensor& y, double alpha)
{
TORCH_CHECK(x.scalar_type() == at::kHalf && x.sizes() == y.sizes(), "two half tensors of one shape");
$input
at::Tensor other = y.contiguous(), z = at::empty_like(dense);
auto platform = platform_ascendc::PlatformAscendCManager::GetInstance();
int64_t cores = platform->GetCoreNumAiv();
uint64_t ubSize;
platform->GetCoreMemSize(platform_ascendc::CoreMemType::UB, ubSize);
$total
$split
$tile
float scale = alpha;
$launch
return z;
}
"""
DESIGN = """# axpy

## Formula

z = alpha * x + y

## UB allocation

| Buffer | Bytes per element |
|---|---|
| queues | 12 |
| casts | 8 |
| Total | 20 |
"""
CASTS = "Cast(a, x, RoundMode::CAST_NONE, n);\nCast(b, y, RoundMode::CAST_NONE, n);"
RELEASE = "xQueue.FreeTensor(x);\nyQueue.FreeTensor(y);"
PARTS = {
    "length": "int64_t length = total - start < share ? total - start : share;",
    "bind": "yGm.SetGlobalBuffer((__gm__ half*)yAddress + start);",
    "buffers": "pipe.InitBuffer(bBuffer, tileLength * sizeof(float));",
    "params": "DataCopyExtParams params{1, (uint32_t)(n * sizeof(half)), 0, 0, 0};",
    "load": "DataCopyPad(y, yGm[tile * tileLength], params, pad);",
    "compute": "$widen\n$arithmetic\nCast(z, a, RoundMode::CAST_RINT, n);",
    "widen": f"{CASTS}\n{RELEASE}",
    "arithmetic": "Muls(a, a, alpha, n);\nAdd(a, a, b, n);",
    "handover": "zQueue.EnQue(z);\nz = zQueue.DeQue<half>();",
    "store": "DataCopyPad(zGm[tile * tileLength], z, params);",
    "host_constants": "",
    "input": "at::Tensor dense = x.contiguous();",
    "total": "int64_t total = x.numel();",
    "split": "int64_t share = ((total + cores - 1) / cores + 15) / 16 * 16, blocks = (total + share - 1) / share;",
    "tile": "int64_t tileLength = ubSize / 20 / 64 * 64;",
    "launch": "EXEC_KERNEL_CMD(axpy, blocks, dense, other, z, total, share, tileLength, scale);",
}
FOLDER = "csrc/ops/axpy"


def files(**parts):
    parts = PARTS | parts

    def filled(text):
        return Template(Template(text).substitute(parts)).substitute(parts)

    return {"op_kernel/axpy.cpp": filled(KERNEL), "op_host/axpy.cpp": filled(HOST), "design.md": DESIGN}


def write(root, contents):
    for name, content in contents.items():
        path = root / FOLDER / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content.encode() if isinstance(content, str) else content)


def operator_in(root, contents):
    write(root, contents)
    (operator,) = Project(root, "Ascend910B").operators
    return operator


def program_in(root, contents):
    operator = operator_in(root, contents)
    return Program(operator, read_sources(operator))


def reviewed(root, contents, observed=None, soc="910B"):
    operator = operator_in(root, contents)
    return review(review_subject(operator, read_sources(operator, True), find_chip(soc)), observed)
