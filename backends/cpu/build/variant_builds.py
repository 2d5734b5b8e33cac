"""Builds an OpDef's kernel for the types and the tiling key of a call, when that call is made.

An OpDef may list dozens of choices of types, each with dozens of keys, and a test uses a few. Some never compile, as
the vendor's build leaves them out. So each variant is a library of its own, and is made when a call first needs it.
"""

from dataclasses import dataclass
from pathlib import Path

from ....core.operator import Sources, Unit
from ..runtime import Runtime
from .compiling import Compilation, UnitCompiler
from .linking import link_kernels
from .tiling_keys import TilingKeys
from .variants import Variants


@dataclass(frozen=True, order=True)
class Order:
    """The variant that a call needs."""

    op_def: str
    combination: int  # the number of a choice of types
    key: int


@dataclass(frozen=True)
class Delivery:
    """The answer to an order. There is no library for a key that the vendor's build would make no kernel for."""

    keys: TilingKeys
    kernel: str = ""
    library: Path | None = None


class VariantBuilds:
    """The variants of one OpDef's kernel, in one version of the sources."""

    def __init__(
        self, runtime: Runtime, compiler: UnitCompiler, unit: Unit, sources: Sources, variants: Variants
    ) -> None:
        self._runtime = runtime
        self._compiler = compiler
        self._unit = unit
        self._sources = sources
        self._delivered: dict[Order, Delivery] = {}  # every job asks again
        self.variants = variants

    def keys(self, combination: int) -> TilingKeys:
        """Returns the keys that the kernel has for this choice of types."""
        if self.variants.template_keys is not None:
            return TilingKeys(self.variants.template_keys)
        return self._compiler.tiling_keys(self.for_any_key(self.variants.first_like(combination)))

    def deliver(self, order: Order) -> Delivery:
        """Builds the variant, unless it is in the cache."""
        if order not in self._delivered:
            self._delivered[order] = self._build(order)
        return self._delivered[order]

    def _build(self, order: Order) -> Delivery:
        keys = self.keys(order.combination)
        if order.key not in keys.built:
            return Delivery(keys)
        library = link_kernels(self._runtime, [self._compiler.object_of(self.for_order(order))], options=())
        return Delivery(
            keys, self.variants.kernel_name(self.variants.first_like(order.combination), order.key), library
        )

    def for_order(self, order: Order) -> Compilation:
        """Returns the compilation of that variant."""
        combination = self.variants.first_like(order.combination)
        around = self.variants.for_key(combination, order.key, keys_are_constants=not self.keys(combination).ignored)
        return self._compiler.kernel(self._unit, self._sources, around)

    def for_any_key(self, combination: int) -> Compilation:
        """Returns a compilation that reads the code of all keys, for one choice of types."""
        return self._compiler.kernel(self._unit, self._sources, self.variants.for_any_key(combination))
