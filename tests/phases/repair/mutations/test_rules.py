"""Each rule undoes its mistake early in the search, and leaves a look-alike alone."""

from dataclasses import dataclass, field

import pytest
from ascend_precision.core.kinds.memory import GM_WRITE_OVERRUN, UB_OVER_CAPACITY
from ascend_precision.core.kinds.ordering import CORE_HANG, CORE_RACE, WAIT_HANG
from ascend_precision.instrument.rewrite.edits import apply
from ascend_precision.phases.repair.explaining import as_candidate
from ascend_precision.phases.repair.mutations.rules import MutationRule, Tier
from ascend_precision.phases.repair.search.propose import propose
from support.scripted_backend import as_sources, case_of, failing, hazard_of
from support.small_kernel import files, line_of, situation_of

# The kernel has some three thousand mutations, and the first build holds 300 of them.
AMONG_THE_FIRST = {
    Tier.TELLTALE: 25,
    Tier.VERY_COMMON: 150,
    Tier.COMMON: 200,
    Tier.OCCASIONAL: 600,
    Tier.UNCOMMON: 1200,
    Tier.RARE: 1800,
    Tier.REMOTE: 2400,
}


@dataclass
class Example:
    """One part of the kernel, three times. With no look-alike, that is the faulty part in a run that shows no sign."""

    part: str
    faulty: str
    right: str
    look_alike: str | None = None
    sign: str = ""
    others: dict = field(default_factory=dict)

    def files(self, text):
        return files(**self.others, **{self.part: text})


def situation(sources, sign):
    match sign:
        case "too large":
            return situation_of(sources, failing(hazard_of(UB_OVER_CAPACITY)))
        case "hang":
            return situation_of(sources, failing(hazard_of(WAIT_HANG, fatal=True, **{"from": "MTE2", "to": "V"})))
        case "cores hang":
            return situation_of(sources, failing(hazard_of(CORE_HANG, line_of(sources, "DataCopy(yGm"), fatal=True)))
        case "overrun":
            return situation_of(sources, failing(hazard_of(GM_WRITE_OVERRUN, line_of(sources, "DataCopy(yGm"))))
        case "race":
            return situation_of(sources, failing(hazard_of(CORE_RACE, changed_elements=1)))
        case "NaN":
            return situation_of(sources, failing(non_finite=1), case_of(numbers=(1e-5,)))
        case "number":
            return situation_of(sources, case=case_of(numbers=(0.3,)))
    return situation_of(sources)


MULS, STORE = "Muls(b, a, gain, n);", "DataCopy(yGm[offset], b, n);"
SET, WAIT = "SetFlag<HardEvent::MTE2_V>(0);", "WaitFlag<HardEvent::MTE2_V>(0);"
ATOMIC, PLAIN = "SetAtomicAdd<float>();", "SetAtomicNone();"
PADDED = "DataCopyPad(yGm[offset], b, DataCopyExtParams{1, static_cast<uint32_t>(n * sizeof(float)), 0, 0, 0});"
LOOP = "for (int64_t i = 0; i < 2; i++) {\n"
MEMBERS = "class Op {\nint64_t rows;\nint64_t columns;\nint64_t Size() { return rows * columns; }\n"
INIT = "void Init(int64_t rowsIn, int64_t columnsIn) {\nrows = rowsIn;\n"
SELECT = "Compare(a, a, b, CMPMODE::{}, n);\nSelect(b, a, {}, SELMODE::VSEL_TENSOR_TENSOR_MODE, n);"
CORES = {"locals": "int64_t cores = GetBlockNum();"}
CORE = {"locals": "int64_t core = GetBlockIdx(), extra = total % tile, longer = tile + 1;"}
HALF = {"locals": "LocalTensor<half> h = aBuffer.Get<half>();"}
QUEUES = {"locals": "TQue<TPosition::VECIN, 1> xQueue, zQueue;\nTQue<TPosition::VECOUT, 1> yQueue;"}
THIRD = {"locals": "LocalTensor<float> c = aBuffer.Get<float>();"}
SIGNAL = "CrossCoreSetFlag<2, PIPE_MTE3>(1);"
PRODUCT = "MmadParams p;\np.k = n;\n{}Mmad(b, a, a, p);"
OBJECT = {"locals": "TCubeTiling plan;\nMatmul<X, X, X> mm;\nint64_t column = GetBlockIdx() * plan.singleCoreN;"}
SHARE = "plan.N - column < plan.singleCoreN ? plan.N - column : plan.singleCoreN"
HELPER = {"top": "int64_t Fractals(int64_t length) { return length / 16; }", "offset": "Fractals(total)"}
NO_TENSORS = "offset += n;\nn -= 1;"

EXAMPLES = {
    "WRONG_OBJECT_SET_UP": Example(
        "set_up", "pipe.InitBuffer(aBuffer, 64);", "pipe.InitBuffer(bBuffer, 64);", "pipe.InitBuffer(bBuffer, 64);"
    ),
    "EXTRA_SIZEOF": Example("n", "tile * sizeof(float)", "tile", "tile * 4"),
    "TOO_FEW_BYTES_PER_ELEMENT": Example("tile", "196608 / 8", "196608 / 12", sign="too large"),
    "MISSING_SIZEOF": Example(
        "set_up",
        "pipe.InitBuffer(bBuffer, tile);",
        "pipe.InitBuffer(bBuffer, tile * sizeof(float));",
        "pipe.InitBuffer(bBuffer, tile * sizeof(half));",
    ),
    "MISSING_FLAG": Example("steps", f"{WAIT}\n{MULS}", f"{SET}\n{WAIT}\n{MULS}", sign="hang"),
    "MISSING_ATOMIC_START": Example("store", f"{STORE}\n{PLAIN}", f"{ATOMIC}\n{STORE}\n{PLAIN}", STORE),
    "MISSING_CROSS_CORE_FLAG": Example(
        "store", STORE, f"{STORE}\n{SIGNAL}", sign="cores hang", others={"locals": "CrossCoreWaitFlag(1);"}
    ),
    "WRONG_PIPE": Example("steps", "CrossCoreSetFlag<2, PIPE_V>(1);", SIGNAL, "CrossCoreWaitFlag(1);"),
    "MISSING_OPTION": Example(
        "steps", "mm.GetTensorC(b);", "mm.GetTensorC(b, 0, true);", "mm.GetTensorC(b, 0, false);", others=OBJECT
    ),
    "MISSING_FIELD": Example(
        "steps",
        PRODUCT.format(""),
        PRODUCT.format("p.cmatrixInitVal = offset == 0;\n"),
        PRODUCT.format("p.cmatrixInitVal = true;\np.cmatrixSource = false;\n"),
    ),
    "MISSING_TAIL": Example("steps", "mm.SetTail(n);", f"mm.SetTail(n, {SHARE});", "mm.SetTail(n, n);", others=OBJECT),
    "WRONG_CONDITION": Example(
        "steps",
        PRODUCT.format("p.cmatrixInitVal = true;\n"),
        PRODUCT.format("p.cmatrixInitVal = offset == 0;\n"),
        PRODUCT.format(""),
    ),
    "EXTRA_DIVISION": Example("n", "(total + 1) / 2", "total", "total / 2"),
    "WRONG_HELPER_RESULT": Example("n", "tile / 16", "Fractals(total)", "Fractals(total)", others=HELPER),
    "INEXACT_STORE": Example("store", "DataCopy(yGm[offset], b, tile);", PADDED, sign="overrun"),
    "ROUNDS_DOWN": Example("n", "total / tile", "(total + tile - 1) / tile", "total * tile"),
    "SWAPPED_ARGUMENTS": Example("steps", "Muls(a, b, gain, n);", MULS, "Muls(a, a, gain, n);"),
    "WRONG_VARIABLE": Example("n", "total", "tile", "64"),
    "WRONG_OBJECT": Example("steps", "zQueue.EnQue(a);", "xQueue.EnQue(a);", "yQueue.EnQue(a);", others=QUEUES),
    "WRONG_EVENT": Example("steps", "SetFlag<HardEvent::V_MTE2>(0);", SET, "PipeBarrier<PIPE_V>();"),
    "NOT_THE_REFERENCES_NUMBER": Example("gain", "0.7f", "0.3f", sign="number"),
    "ROUNDS_UP": Example("n", "(total + tile) / tile", "total / tile", "total / tile"),
    "REMAINDER_FOR_REST": Example("n", "total % tile", "total - tile * cores", "total / tile", others=CORES),
    "WRONG_ATOMIC_MODE": Example("store", f"{ATOMIC}\n{STORE}", f"{ATOMIC}\n{STORE}\n{PLAIN}", sign="race"),
    "WRONG_CALL": Example("steps", "Adds(b, a, gain, n);", MULS, "Duplicate(b, gain, n);"),
    "WRONG_MODE": Example(
        "steps", "Cast(b, a, RoundMode::CAST_FLOOR, n);", "Cast(b, a, RoundMode::CAST_RINT, n);", MULS
    ),
    "EXTRA_ALIGNMENT": Example("n", "(tile + 7) / 8 * 8", "tile", "(tile + 7) * 8"),
    "EXTRA_SIGN": Example("gain", "-scale", "scale", "1.0f - scale"),
    "WRONG_SIZEOF": Example("n", "tile / sizeof(half)", "tile / sizeof(float)", "tile / 2"),
    "EMPTY_REMAINDER": Example("n", "total % tile", "total % tile == 0 ? tile : total % tile", "total / tile"),
    "EXTRA_TERM": Example("n", "tile + total", "tile", "tile < total"),
    "MISSING_EPSILON": Example("gain", "1.0f / scale", "1.0f / (scale + 1e-5f)", sign="NaN"),
    "MISSING_SYNC_ALL": Example("store", STORE, f"SyncAll();\n{STORE}", sign="race"),
    "STORE_NOT_ATOMIC": Example("store", STORE, f"{ATOMIC}\n{STORE}\n{PLAIN}", sign="race"),
    "CONFUSED_OPERATOR": Example("n", "total + offset", "total - offset", "total ^ offset"),
    "MISSING_CAST": Example(
        "steps", "Abs(h, h, n);", "Cast(h, a, RoundMode::CAST_RINT, n);\nAbs(h, h, n);", NO_TENSORS, others=HALF
    ),
    "STATEMENT_TOO_EARLY": Example("steps", f"Abs(b, b, n);\n{MULS}", f"{MULS}\nAbs(b, b, n);", 'printf("here");'),
    "STATEMENT_TOO_LATE": Example(
        "steps", f"Abs(b, b, n);\nLn(b, b, n);\n{MULS}", f"{MULS}\nAbs(b, b, n);\nLn(b, b, n);", 'printf("here");'
    ),
    "WRONG_CORE_QUERY": Example("offset", "GetBlockNum() * tile", "GetBlockIdx() * tile", "total * tile"),
    "MISSING_ZEROING": Example("steps", "Add(b, b, a, n);", "Duplicate(b, 0.0f, n);\nAdd(b, b, a, n);", NO_TENSORS),
    "MISSING_ASSIGNMENT": Example(
        "top",
        MEMBERS + INIT + "}\n};",
        MEMBERS + INIT + "columns = columnsIn;\n}\n};",
        MEMBERS + INIT + "columns = 8;\n}\n};",
    ),
    "WRONG_OPERATOR": Example("n", "total - tile", "total % tile", "total << tile"),
    "SWAPPED_OPERANDS": Example("n", "offset - total", "total - offset", "offset + total"),
    "NEARBY_INTEGER": Example("n", "tile / 3", "tile / 4", "tile / total"),
    "MISSING_FACTOR": Example("offset", "GetBlockIdx()", "GetBlockIdx() * tile", "total * tile"),
    "WRONG_ASSIGNMENT": Example("steps", "offset = tile;", "offset += tile;", "b = a;"),
    "LITERAL_FOR_VARIABLE": Example("gain", "0.5f", "scale", "scale"),
    "MISSING_GUARD": Example("steps", "Exp(b, a, n);", "Mins(a, a, 88.0f, n);\nExp(b, a, n);", sign="NaN"),
    "PART_OF_AN_EXPRESSION": Example(
        "n", "total", "total - offset", "64", others={"store": "DataCopy(yGm, b, total - offset);"}
    ),
    "NEARBY_REAL": Example("gain", "0.25f", "0.5f", "scale"),
    "MISSING_RECIPROCAL": Example("gain", "scale", "1.0f / scale", "tile"),
    "MISSING_TERM": Example("n", "tile", "tile + offset", "sizeof(half)"),
    "BYTES_FOR_ELEMENTS": Example("n", "tile", "tile / sizeof(float)", "sizeof(float)"),
    "MISSING_EXTREME_FILL": Example(
        "steps", "Max(b, b, a, n);", "Duplicate(b, -3.4028235e38f, n);\nMax(b, b, a, n);", "Max(a, a, a, n);"
    ),
    "MISSING_UNARY_STEP": Example("steps", MULS, f"Exp(a, a, n);\n{MULS}", NO_TENSORS),
    "MISSING_SIGN": Example("gain", "scale", "-scale", "-1.0f"),
    "MISSING_GM_INDEX": Example(
        "load", "DataCopy(a, xGm, n);", "DataCopy(a, xGm[offset], n);", "DataCopy(a, xGm[0], n);"
    ),
    "EXTRA_INDEX": Example("steps", "Muls(b, a[offset], gain, n);", MULS, MULS),
    "OPPOSITE_SELECTION": Example(
        "steps", SELECT.format("LT", "a, b"), SELECT.format("GE", "b, a"), SELECT.format("LT", "a, gain")
    ),
    "OFF_BY_ONE": Example("n", "total", "total - 1", "sizeof(half)"),
    "MISSING_PRODUCT": Example("n", "total", "total + GetBlockIdx() * tile", "sizeof(half)"),
    "MISSING_SCALAR_STEP": Example("steps", "Abs(b, a, n);", "Muls(a, a, gain, n);\nAbs(b, a, n);", NO_TENSORS),
    "MISSING_BINARY_STEP": Example("steps", MULS, f"{MULS}\nAdd(b, b, a, n);", NO_TENSORS),
    "MISSING_FILL": Example("steps", "Add(b, b, a, n);", "Duplicate(b, gain, n);\nAdd(b, b, a, n);", NO_TENSORS),
    "MISSING_REDUCTION": Example(
        "steps", "Abs(b, b, n);", "ReduceSum(b, a, c, n);\nAbs(b, b, n);", NO_TENSORS, others=THIRD
    ),
    "EXTRA_CALL": Example("n", "min(tile, total)", "tile", "static_cast<int64_t>(tile)"),
    "MISSING_REAL_TERM": Example("gain", "scale", "scale + 1.0f", "tile"),
    "EXTRA_STATEMENT": Example("steps", f"Abs(a, a, n);\n{MULS}", MULS, "DataCopy(b, xGm, n);"),
    "MISSING_TINY_GUARD": Example("steps", "Ln(b, a, n);", "Maxs(a, a, 1e-30f, n);\nLn(b, a, n);", sign="NaN"),
    "MISSING_DIVISOR": Example("n", "total", "total / tile", "sizeof(half)"),
    "MISSING_SUBTRACTION": Example("n", "total", "total - offset", "sizeof(half)"),
    "STATEMENT_WRONGLY_INSIDE": Example(
        "steps",
        f"{LOOP}Abs(a, a, n);\n{MULS}\n}}",
        f"{LOOP}Abs(a, a, n);\n}}\n{MULS}",
        f"{LOOP}Abs(a[i], a[i], n);\n}}",
    ),
    "STATEMENT_WRONGLY_OUTSIDE": Example(
        "steps", f"{MULS}\n{LOOP}Abs(b, b, n);\n}}", f"{LOOP}{MULS}\nAbs(b, b, n);\n}}", f"{MULS}\n{LOOP}}}"
    ),
    "ROUND_INTEGER": Example("n", "tile / 3", "tile / 64", "tile / total"),
    "VARIABLE_FOR_LITERAL": Example("offset", "total", "0", "64"),
    "MISSING_COMPLEMENT": Example("gain", "scale", "1.0f - scale", "sizeof(half)"),
    "MISSING_CORE_OFFSET": Example("offset", "total", "total + GetBlockIdx() * tile", "sizeof(half)"),
    "MISSING_OUTER_FACTOR": Example("offset", "GetBlockIdx() + 1", "(GetBlockIdx() + 1) * tile", "sizeof(half)"),
    "WRONG_PRODUCT": Example("n", "total", "GetBlockIdx() * tile", "sizeof(half)"),
    "MISSING_ALIGNMENT": Example("n", "total", "(total + 7) / 8 * 8", "total < tile"),
    "MISSING_ROOT": Example("gain", "scale", "sqrt(scale)", "tile"),
    "ELEMENTS_FOR_BYTES": Example("n", "total", "total * sizeof(float)", "sizeof(half)"),
    "UNEVEN_SPLIT": Example(
        "offset", "core * tile", "core * tile + (core < extra ? core : extra)", "core + tile", others=CORE
    ),
    "WHOLE_FOR_LAST_PIECE": Example("n", "total", "total - (cores - 1) * tile", "64", others=CORES),
    "SIZE_FOR_VARIABLE": Example("n", "64", "tile", "0"),
    "MISSING_ALIGNMENT_DOWN": Example("n", "total", "total / 8 * 8", "total < tile"),
    "MISSING_CLAMP": Example("n", "total - offset", "total - offset < tile ? total - offset : tile", "total < tile"),
    "MISSING_MODULO": Example("n", "total", "total % tile", "sizeof(half)"),
    "MISSING_CEILING_DIVISION": Example("n", "total", "(total + tile - 1) / tile", "total < tile"),
    "MISSING_UB_INDEX": Example("steps", MULS, "Muls(b, a[tile], gain, n);", "Muls(b[0], a[0], gain, n);"),
    "MISSING_PART_OF_A_PRODUCT": Example("n", "total / tile", "(total - offset) / tile", "total - tile"),
    "MISSING_NEW_PRODUCT": Example("offset", "tile", "tile + core * extra", "sizeof(half)", others=CORE),
    "UNEVEN_SHARES": Example(
        "offset", "core * tile", "core * tile + extra * (longer - tile)", "core + tile", others=CORE
    ),
    "MISSING_TAIL_CLAMP": Example("n", "tile", "total - offset < tile ? total - offset : tile", "64"),
}


def tokens(sources):
    return {path: b"".join(content.split()) for path, content in sources.items()}


@pytest.mark.parametrize("rule", MutationRule, ids=lambda rule: rule.name)
def test_the_right_mutation_is_among_the_first(rule):
    example = EXAMPLES[rule.name]
    faulty = situation(example.files(example.faulty), example.sign)
    right = tokens(as_sources(example.files(example.right)))
    mutations = propose(faulty)
    own = [(place, mutation) for place, mutation in enumerate(mutations) if mutation.rule is rule]
    undoing = [pair for pair in own if tokens(apply(faulty.program.sources, pair[1].edits)) == right]
    assert undoing
    place, mutation = undoing[0]
    assert place < AMONG_THE_FIRST[rule.tier]
    assert "`" in str(as_candidate(mutation, faulty).message)


@pytest.mark.parametrize("rule", MutationRule, ids=lambda rule: rule.name)
def test_a_look_alike_is_left_alone(rule):
    example = EXAMPLES[rule.name]
    text = example.faulty if example.look_alike is None else example.look_alike
    first = line_of(example.files("MARK"), "MARK")
    lines = range(first.line, first.line + text.count("\n") + 1)
    places = [
        mutation.node.location for mutation in propose(situation(example.files(text), "")) if mutation.rule is rule
    ]
    assert not [place for place in places if place.file == first.file and place.line in lines]


def test_the_table_is_in_the_order_of_its_tiers():
    tiers = [rule.tier for rule in MutationRule]
    assert tiers == sorted(tiers)
    assert [rule.row for rule in MutationRule] == list(range(len(EXAMPLES)))
