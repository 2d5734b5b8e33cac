"""Makes a test's random inputs repeatable, and on request different from the ones that it seeds itself."""

import random
import zlib
from collections.abc import Callable
from typing import Any

import numpy as np
import torch

_SEEDS = 2**32  # numpy takes no more
# The functions by which a test may seed a generator.
_SEEDING: tuple[tuple[Any, str], ...] = (
    (torch, "manual_seed"),
    (np.random, "seed"),
    (np.random, "default_rng"),
    (random, "seed"),
)


class Seeds:
    """Controls the generators of Python, numpy and torch. The process is disposable, so nothing is put back."""

    def __init__(self, offset: int) -> None:
        """Takes the number to add to every seed, the test's own included."""
        self._offset = offset
        self._seed_python = random.seed
        self._seed_numpy = np.random.seed
        self._seeds_for_the_unseeded = random.Random()
        self._seed_new_numpy_generators(np.random)
        if offset:
            for module, name in _SEEDING:
                setattr(module, name, self._with_offset(getattr(module, name)))

    def reset(self, test: str) -> None:
        """Seeds everything by the test's name, so that it draws the same inputs alone as among the others."""
        seed = (zlib.crc32(test.encode(errors="replace")) + self._offset) % _SEEDS
        self._seed_python(seed)
        self._seeds_for_the_unseeded.seed(seed)
        self._seed_numpy(seed)
        torch.default_generator.manual_seed(seed)

    def _seed_new_numpy_generators(self, module: Any) -> None:
        """Keeps `default_rng()` from taking its seed from the system."""
        original = module.default_rng

        def default_rng(seed: Any = None) -> Any:
            return original(self._seeds_for_the_unseeded.getrandbits(32) if seed is None else seed)

        module.default_rng = default_rng

    def _with_offset(self, function: Callable[..., Any]) -> Callable[..., Any]:
        def seed_with_offset(seed: Any = None, *args: Any, **kwargs: Any) -> Any:
            if isinstance(seed, int):
                seed = (seed + self._offset) % _SEEDS
            return function(seed, *args, **kwargs)

        return seed_with_offset
