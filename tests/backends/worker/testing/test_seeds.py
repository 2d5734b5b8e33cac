"""A test draws the same inputs each time, and others under another offset."""

import random

import numpy as np
import pytest
import torch
from ascend_precision.backends.worker.testing.seeds import Seeds


def drawn(test, offset, own_seed=None):
    """Returns a number from each generator, and puts back what `Seeds` replaces."""
    with pytest.MonkeyPatch.context() as patch:
        for module, name in ((torch, "manual_seed"), (np.random, "seed"), (np.random, "default_rng"), (random, "seed")):
            patch.setattr(module, name, getattr(module, name))
        Seeds(offset).reset(test)
        if own_seed is not None:
            for seed in (torch.manual_seed, np.random.seed, random.seed):
                seed(own_seed)
        return [torch.rand(()).item(), np.random.rand(), np.random.default_rng(own_seed).random(), random.random()]


def test_the_name_and_the_offset_decide_every_generator():
    first = drawn("test_a", 0)
    assert drawn("test_a", 0) == first
    assert not set(first) & {*drawn("test_b", 0), *drawn("test_a", 1)}


def test_a_tests_own_seed_is_kept_and_moves_by_the_offset():
    assert drawn("test_a", 0, own_seed=5)[-1] == random.Random(5).random()
    assert drawn("test_a", 2, own_seed=5) == drawn("test_b", 0, own_seed=7)
