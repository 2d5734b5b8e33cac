"""An operator of twenty lines, whose parts can be exchanged, for testing the search with no compiler."""

from string import Template

from ascend_precision.core.evidence import Evidence
from ascend_precision.core.finding import Location
from ascend_precision.phases.localization.line_scores import score_lines
from ascend_precision.phases.repair.candidate import Situation
from support.scripted_backend import HOST, KERNEL, case_of, failing, program_of

_KERNEL = Template("""using namespace AscendC;
$top
extern "C" __global__ __aicore__ void op(GM_ADDR xAddress, GM_ADDR yAddress, int64_t total, int64_t tile, float scale)
{
GlobalTensor<float> xGm, yGm;
xGm.SetGlobalBuffer((__gm__ float*)xAddress, total);
yGm.SetGlobalBuffer((__gm__ float*)yAddress, total);
TPipe pipe;
TBuf<TPosition::VECCALC> aBuffer, bBuffer;
pipe.InitBuffer(aBuffer, tile * sizeof(float));
$set_up
LocalTensor<float> a = aBuffer.Get<float>();
LocalTensor<float> b = bBuffer.Get<float>();
$locals
int64_t offset = $offset;
int64_t n = $n;
float gain = $gain;
$load
$steps
$store
}
""")
_HOST = Template("""at::Tensor op(const at::Tensor& x, double scale)
{
at::Tensor y = at::empty_like(x);
int64_t total = x.numel();
int64_t logged = total * 2;
int64_t tile = $tile;
int64_t blocks = $blocks;
EXEC_KERNEL_CMD(op, blocks, x, y, total, tile, scale);
return y;
}
""")
_PARTS = {
    "top": "",
    "set_up": "pipe.InitBuffer(bBuffer, tile * sizeof(float));",
    "locals": "",
    "offset": "GetBlockIdx() * tile",
    "n": "tile",
    "gain": "scale",
    "load": "DataCopy(a, xGm[offset], n);",
    "steps": "Muls(b, a, gain, n);",
    "store": "DataCopy(yGm[offset], b, n);",
    "tile": "196608 / 8",
    "blocks": "(total + tile - 1) / tile",
}


def files(**parts):
    return {KERNEL: _KERNEL.substitute(_PARTS | parts), HOST: _HOST.substitute(_PARTS | parts)}


def line_of(sources, text):
    """Returns the place of the one line that holds this text."""
    (place,) = [
        Location(path, number)
        for path, content in sources.items()
        for number, line in enumerate(content.splitlines(), 1)
        if text in line
    ]
    return place


def situation_of(sources, baseline=None, case=None, **evidence):
    """Returns the situation of a run with wrong values, as the earlier phases would hand it on."""
    program = program_of(sources)
    found = Evidence(case or case_of(), baseline or failing(), **evidence)
    found.line_scores = score_lines(program, found)
    return Situation(program, found)
