"""Makes a test's random inputs repeatable, and on request different from the ones that it seeds itself."""

import random
import zlib
from collections.abc import Callable
from typing import Any

import numpy as np
import torch


class Seeds:
    def __init__(self, offset: int) -> None:
        self._offset = offset
        self._seed_python, self._seed_numpy = random.seed, np.random.seed
        self._unseeded = random.Random()
        default_rng = np.random.default_rng
        np.random.default_rng = lambda seed=None: default_rng(self._unseeded.getrandbits(32) if seed is None else seed)  # type: ignore[assignment]
        if offset:
            for module, name in (
                (torch, "manual_seed"),
                (np.random, "seed"),
                (np.random, "default_rng"),
                (random, "seed"),
            ):
                setattr(module, name, self._shifted(getattr(module, name)))

    def _shifted(self, function: Callable[..., Any]) -> Callable[..., Any]:
        def shifted(seed: Any = None, *args: Any, **kwargs: Any) -> Any:
            return function((seed + self._offset) % 2**32 if isinstance(seed, int) else seed, *args, **kwargs)

        return shifted

    def reset(self, test: str) -> None:
        """By the test's name, so that it draws the same inputs alone as among the others."""
        seed = (zlib.crc32(test.encode(errors="replace")) + self._offset) % 2**32
        self._seed_python(seed)
        self._unseeded.seed(seed)
        self._seed_numpy(seed)
        torch.default_generator.manual_seed(seed)
