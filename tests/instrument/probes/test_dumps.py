"""Reading the output of DumpTensor and printf."""

import numpy as np
import pytest
from ascend_precision.instrument.probes.dumps import Printed, read_dumps, read_log

HEADER = "DumpTensor: desc=5, addr=1a0, data_type=float16, position=UB"


@pytest.mark.parametrize(
    "log",
    [
        f"{HEADER}\n[1.5, -2, 3e2, 4]",
        f"{HEADER}, dump_size=4\n[1.5, -2,\n 3e2, 4]\nthe test goes on",
        f"{HEADER}, dump_size=4\n[1.5, -2]\n[3e2, 4]\n[5, 6]",
        f"{HEADER}, dump_size=8\nshape is [2, 3], dumpSize is 4\n[[1.5, -2, 3e2],\n[4, -, -]]",
        f"[AIV Block 0/8] {HEADER}\r\n[AIV Block 0/8] [1.5, -2, 3e2, 4]\r\n",
        f"[INFO] 10:00:01 {HEADER}\n[INFO] 10:00:02 [1.5, -2,\n[INFO] 10:00:03 3e2, 4]",
        f"[INFO] 10:00:01 {HEADER}\n[1.5, -2,\n3e2, 4]",
    ],
    ids=["plain", "wrapped", "rows", "shaped", "block", "logger", "logger once"],
)
def test_every_layout_gives_the_same_values(log):
    (dump,) = read_dumps(log)
    assert (dump.desc, dump.address, dump.dtype, dump.line) == (5, 0x1A0, "float16", 1)
    assert (dump.values.tolist(), bool(dump.problem)) == ([1.5, -2, 300, 4], False)


def test_integers_stay_exact_and_other_words_have_their_values():
    whole, flags, special = read_dumps(f"{HEADER}\n[{2**53 + 1}, -1]\n{HEADER}\n[true, False]\n{HEADER}\n[nan, -inf]")
    assert whole.values.tolist() == [2**53 + 1, -1]
    assert flags.values.tolist() == [1, 0]
    np.testing.assert_equal(special.values, [np.nan, -np.inf])


@pytest.mark.parametrize(
    ("rest", "problem"),
    [
        ("\n[1, 2, 3", "is truncated: it ends before its closing bracket"),
        (", dump_size=8\n[1, 2]", "is truncated or damaged: it has 2 values, and its header says 8"),
        ("\n[1, oops]", "holds something that is not a number ('oops')"),
        ("\nSegmentation fault", "has no values after its header"),
    ],
)
def test_a_damaged_dump_says_what_is_wrong_and_spares_the_next(rest, problem):
    damaged, sound = read_dumps(f"{HEADER}{rest}\n{HEADER}\n[7]")
    assert str(damaged.problem) == problem
    assert (sound.values.tolist(), bool(sound.problem)) == ([7], False)


def test_a_dump_has_the_block_of_its_head_and_the_label_just_before_it():
    log = f"DumpHead: AIV-3, CoreType=AIV, block dim=8\nprobe=1 offset=-64\n{HEADER}\n[1]\n{HEADER}\n[2]"
    printed, labelled, unlabelled = read_log(log)
    assert printed == Printed(3, 8, {"probe": "1", "offset": "-64"})
    assert (labelled.block, labelled.label, unlabelled.label) == (3, printed.fields, {})
