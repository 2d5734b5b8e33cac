"""Each way of misreading a factor is told from the elements that go into c[1, 2] of a [32, 48] times b [48, 64]."""

import numpy as np
import pytest
from ascend_precision.backends.cpu.worker.derivation.products import Factor, mistake_in

K = np.arange(48)
ROW, COLUMN = 48 + K, K * 64 + 2
COLUMN_IN_NZ = K * 16 + 2  # the first column of fractals has 16 elements to a row


def mistake(a=ROW, b=COLUMN, b_shape=(48, 64), b_wanted=COLUMN, **others):
    factors = {"a": Factor("a", (32, 48), 2, a, ROW), "b": Factor("b", b_shape, 2, b, b_wanted)}
    return mistake_in(factors | others)


def at(places):
    return {"a": ROW[places], "b": COLUMN[places]}


@pytest.mark.parametrize(
    ("reads", "kind", "tensor", "facts"),
    [
        ({"b": 2 * 48 + K}, "transposed", "b", {}),
        ({"a": K * 32 + 1}, "transposed", "a", {}),
        ({"b": COLUMN_IN_NZ}, "nd-as-nz", "b", {}),
        ({"b_shape": (4, 3, 16, 16), "b_wanted": COLUMN_IN_NZ}, "nz-as-nd", "b", {}),
        ({"b": K * 60 + 2}, "pitch", "b", {"amount": 60, "wanted": 64}),
        ({"a": 64 + K}, "pitch", "a", {"amount": 64, "wanted": 48}),
        ({"b": COLUMN + 16}, "offset", "b", {"amount": 18, "wanted": 2}),
        (at(np.r_[:32]), "tail", "a", {"along": (32, 47)}),
        (at(np.r_[:16, 32:48]), "lost", "a", {"along": (16, 31), "amount": 16}),
        (at(np.r_[:48, 16:32]), "doubled", "a", {"along": (16, 31)}),
        ({"b": COLUMN[np.r_[:16, :16, :16]]}, "stuck", "b", {"along": (0, 15)}),
        ({"a": 48 + np.arange(64), "b": COLUMN}, "overrun", "a", {"amount": 16}),
        ({"a": np.r_[ROW, 16 * 48 + K], "b": np.r_[COLUMN, COLUMN]}, "not-cleared", "a", {"amount": 48}),
        ({"bias": Factor("bias", (64,), 4, np.array([0]), np.array([2]))}, "offset", "bias", {"wanted": 2}),
    ],
)
def test_a_mistake_is_recognised(reads, kind, tensor, facts):
    found = mistake(**reads)
    assert (found.kind, found.tensor) == (kind, tensor)
    assert {name: getattr(found, name) for name in facts} == facts


def test_the_right_elements_in_any_order_are_no_mistake():
    assert mistake(**at(np.r_[32:48, :32])) is None


def test_nothing_is_said_where_three_arguments_could_be_the_factors():
    assert mistake(**at(np.r_[:32]), c=Factor("c", (48,), 2, K, K)) is None
