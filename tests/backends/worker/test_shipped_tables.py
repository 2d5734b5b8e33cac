"""The tables of cases and the comparison that libraries ship."""

import math

import pytest
import torch
from ascend_precision.backends.worker.harnesses.tables import read_cell, read_rows
from ascend_precision.backends.worker.harnesses.tasks import check_precision, read_cases


def test_a_column_of_a_task_has_one_type():
    first, second = read_cases(b"n;eps;flag;shape\n1;1;True;[2, 3]\n2;1e-3;false;7\n")
    assert (first, type(first["eps"])) == ({"n": 1, "eps": 1.0, "flag": True, "shape": "[2, 3]"}, float)
    assert second == {"n": 2, "eps": 0.001, "flag": False, "shape": "7"}


def test_older_columns_and_named_numbers_are_read():
    (row,) = read_rows(b'\xef\xbb\xbfstc_inputs,range\r\n"((2,),)","(-inf, float(\'inf\'))"\r\n,\r\n')
    assert (read_cell(row["input_shapes"]), read_cell(row["range"])) == (((2,),), (-math.inf, math.inf))


def test_a_cell_is_never_run():
    with pytest.raises(ValueError, match="malformed"):
        read_cell("().__class__")


@pytest.mark.parametrize("size", [4, 2**22 + 4])
@pytest.mark.parametrize(
    ("expected", "actual", "is_right"),
    [
        (1000, 1009, 1),
        (0, 0.009, 1),
        (math.nan, math.nan, 1),
        (math.inf, math.inf, 1),
        (1, 1.015, 0),
        (1, math.nan, 0),
        (math.inf, 1, 0),
        (math.nan, 1, 0),
    ],
)
def test_an_element_must_meet_one_of_the_two_bounds(size, expected, actual, is_right):
    sides = torch.ones(2, size)
    sides[:, -1] = torch.tensor([expected, actual])
    assert check_precision([sides[0]], [sides[1]], 0.01, 0.01)[0] == is_right


def test_an_operator_may_leave_out_the_last_outputs_but_not_all():
    first, second = torch.zeros(4), torch.ones(4)
    assert [check_precision([first, second], given, 0.01, 0.01)[0] for given in ([first], [second], [])] == [1, 0, 0]
