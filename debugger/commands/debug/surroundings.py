"""The checks of a patch that reach past its own operator's tests."""

from collections.abc import Iterator

from ....backends.cpu.backend import CpuBackend
from ....core.operator import Sources
from ....core.progress import Progress
from ....core.trial import Backend
from ....phases.repair.proof.challenges import Attack
from ...target.options import Target
from .device_rules import DeviceRules
from .siblings import Siblings


class ProjectSurroundings:
    """The `Surroundings` of an operator in a real project: the device compiler, and the other operators."""

    def __init__(self, backend: Backend, target: Target, progress: Progress) -> None:
        # On a device, the real compiler has built the patch.
        self._rules = DeviceRules(backend) if isinstance(backend, CpuBackend) else None
        self._siblings = Siblings(backend, target, progress)

    def expect(self, sources: Sources) -> None:
        """Has the compiler begin to read the patched sources, beside their build."""
        if self._rules:
            self._rules.begin(sources)

    def with_casts(self, sources: Sources) -> Sources:
        """Returns the patched sources with the casts that the device compiler demands."""
        return self._rules.with_casts(sources) if self._rules else sources

    def attacks(self, sources: Sources) -> Iterator[Attack]:
        """Yields the checks of the patched sources, the cheapest first."""
        if self._rules:
            yield self._rules.attack(sources)
        if attack := self._siblings.attack(sources):
            yield attack
