"""The page of supported names is the one that the headers give, and has the names that kernels use most."""

import subprocess
import sys
from pathlib import Path

DOCS = Path(__file__).parents[3] / "docs"
# Together these cover 95% of 922 public vector kernels. The DTYPE_ macros come from a project's own build flags.
COMMON_NAMES = """
    Abs Add Adds AlignUp AllocEventID AllocTensor And ArithProgression ASCEND_IS_AIC ASCEND_IS_AIV
    ASCENDC_TPL_ARGS_DECL AscendCUtils Asinh ASSERT Atan Axpy bfloat16_t BinaryRepeatParams BlockReduceMax
    BlockReduceSum Brcb Broadcast BroadCast CacheLine Cast Ceil CMPMODE Compare Compares CompareScalar Copy
    CopyRepeatParams Cos CreateVecIndex CrossCoreSetFlag CrossCoreWaitFlag DataCacheCleanAndInvalid DataCopy
    DataCopyExtParams DataCopyPad DataCopyPadExtParams DataCopyPadParams DataCopyParams DcciDst
    DEFAULT_REPEAT_STRIDE DeQue Destroy Div DivCeil Duplicate EnQue event_t Exp Extract FasterGeluV2 FetchEventID
    Floor FreeTensor g_coreType Gather GatherMask GatherMaskParams Get get_block_idx GET_TILING_DATA
    GET_TILING_DATA_WITH_STRUCT GetAccVal GetBlockIdx GetBlockNum GetDataBlockSizeInBytes GetPhyAddr
    GetReduceMaxMinCount GetSize GetSubBlockIdx GetSubBlockNum GetSysWorkSpacePtr GetTPipePtr GetUserWorkspace
    GetValue GetWithOffset GlobalTensor half HardEvent IBSet IBWait InitBuffer InitGlobalMemory InitOutput
    InitSocState int4b_t IsSameType KERNEL_TASK_TYPE_DEFAULT Ln LocalTensor Log MASK_PLACEHOLDER MaskMode Max
    MAX_REPEAT_TIMES Maxs Min min Mins Mul MulAddDst Muls Not ONE_BLK_SIZE ONE_REPEAT_BYTE_SIZE Or PairReduceSum
    Pattern pipe_barrier PipeBarrier Power printf QuePosition Reciprocal ReduceMax ReduceMin ReduceOrder ReduceSum
    REGISTER_TILING_DEFAULT ReinterpretCast ReleaseEventID Relu Reset ResetMask RoundMode Rsqrt ScalarCast Select
    SELMODE set_flag SetAtomicAdd SetAtomicMax SetAtomicNone SetDeqScale SetFlag SetGlobalBuffer SetMaskCount
    SetMaskNorm SetSize SetSysWorkspace SetValue SetVectorMask ShiftLeft ShiftRight Sigmoid Sign Silu Sin SoftMax
    SoftMaxShapeInfo SoftMaxTiling Sort sqrt Sqrt Std Sub Sum SyncAll Tanh TBuf TEventID TILING_KEY_IS ToBfloat16
    ToFloat TPipe TPosition TQue TQueBind TQueSync TransDataTo5HD TransDataTo5HDParams Trunc UnaryRepeatParams vcadd
    wait_flag WaitFlag WholeReduceMax WholeReduceMin WholeReduceSum
"""


def test_the_page_is_current():
    generated = subprocess.run([sys.executable, DOCS / "generate_api.py"], capture_output=True, text=True, check=True)
    assert (DOCS / "api.md").read_text() == generated.stdout, "run `make docs`"


def test_the_common_names_are_supported():
    supported = "".join(line for line in (DOCS / "api.md").read_text().splitlines() if "refused" not in line)
    assert [name for name in COMMON_NAMES.split() if f"`{name}`" not in supported] == []
