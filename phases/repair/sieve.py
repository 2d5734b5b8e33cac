"""The search of small edits on a real device, where each trial costs a whole build.

The source's arithmetic sifts them first: an edit is built only if it mends something about the bytes that the call
touches or, where nothing is amiss with those, leaves them as they are.
"""

from collections.abc import Callable, Iterator, Sequence

from ...core.case import Shape
from ...core.errors import BuildError
from ...core.operator import Sources
from ...core.shrinking import shrink
from ...core.trial import Outcome, TestRun, Trial
from ...instrument.cpp.program import Program
from ...instrument.dryrun.prediction import Prediction
from ...instrument.rewrite.edits import apply
from .proof.proof import failures
from .search import EditSearch
from .side_effects import blemishes
from .small_edit import SmallEdit

_Call = tuple[int, Shape]  # the number of cores, and the largest input's shape
_FEW_CORES = (3, 7)


class SievedSearch(EditSearch):
    def passing(
        self,
        builds: Sequence[Sequence[SmallEdit]],
        doubted: Callable[[SmallEdit], bool] = lambda _: False,
        later: Sequence[Sequence[SmallEdit]] = (),
    ) -> Iterator[SmallEdit]:
        whole = (self._backend.cores, self._case.main_shape)
        faulty = {call: self._predict(self._sources, call) for call in (self._small_call(whole), whole)}
        # Working through a call takes a tenth of a second, so suspicion counts for more than on the emulator.
        for edit in sorted((edit for edits in builds for edit in edits), key=lambda edit: edit.cost):
            if self.expired:
                return
            sources = apply(self._sources, edit.edits)
            if all(self._is_promising(sources, call, before) for call, before in faulty.items()):
                self.tried += 1
                yield from [edit] * self._passes(edit, sources)

    def _small_call(self, whole: _Call) -> _Call:
        """One that is amiss in the same way, and far quicker to work through."""
        original = self._predict(self._sources, whole)

        def is_alike(call: _Call) -> bool:
            prediction = self._predict(self._sources, call)
            return bool(original and prediction and prediction.flaws == original.flaws)

        cores = next((count for count in _FEW_CORES if is_alike((count, whole[1]))), None)
        if cores is None or not (original and original.flaws):
            return whole
        found = shrink(whole[1], 0, lambda shapes: ["fails" if is_alike((cores, s)) else "passes" for s in shapes])
        return cores, found.smallest

    def _predict(self, sources: Sources, call: _Call) -> Prediction | None:
        program = Program(self._backend.operator, sources, with_shared_headers=True)
        return Prediction.of(program, call[0], self._case.arguments_for(call[1]))

    def _is_promising(self, sources: Sources, call: _Call, before: Prediction | None) -> bool:
        if before is None:
            return True
        if (after := self._predict(sources, call)) is None:
            return False
        runs = [Outcome("pass", launches=prediction.launches()) for prediction in (after, before)]
        if runs[1].ub_excess:
            return not runs[0].ub_excess and after.flaws <= before.flaws
        return (not after.flaws or after.flaws < before.flaws) and blemishes(*runs) == 0

    def _passes(self, edit: SmallEdit, sources: Sources) -> bool:
        try:
            if not self._backend.replay(sources, self._case, [Trial()])[0].passed:
                return False
        except BuildError:
            return False
        still_failing = failures(self._backend.test(sources, [TestRun()])[0])
        self.partial += [(edit, set(still_failing))] * bool(still_failing)
        return not still_failing
