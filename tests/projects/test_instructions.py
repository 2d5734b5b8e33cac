"""A script's loops give the runs that a shell would make."""

import pytest
from ascend_precision.projects.instructions import read_instructions


@pytest.mark.parametrize(
    ("script", "runs"),
    [
        ('for shape in "64 32" "7 9"; do ./demo $shape; done', [("64", "32"), ("7", "9")]),
        ('SIZES="8 9"\nfor size in $SIZES; do ./demo ${size} x$size; done', [("8", "x8"), ("9", "x9")]),
    ],
)
def test_a_loop_takes_quoted_words_together_and_splits_a_variable(script, runs):
    assert [command.arguments for command in read_instructions(script, {}).commands] == runs
