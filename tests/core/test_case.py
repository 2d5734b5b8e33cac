"""How the shapes of a case's inputs follow each other."""

import pytest
from ascend_precision.core.case import tied_shape


@pytest.mark.parametrize(
    ("shape", "tied"),
    [((4, 8, 16), (5, 9, 17)), ((16,), (17,)), ((4, 16), (5, 17)), ((4, 8, 1), (5, 9, 1)), ((3,), (3,)), ((), ())],
)
def test_an_axis_follows_the_largest_input_where_it_matched(shape, tied):
    assert tied_shape(shape, (4, 8, 16), (5, 9, 17)) == tied
