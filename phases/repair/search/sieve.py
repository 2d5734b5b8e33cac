"""The search on a real device, where each trial costs a whole build.

The source's arithmetic sifts the mutations first: one is built only if it fixes something about the bytes that the
call touches or, where nothing is amiss with those, leaves them as they are.
"""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from ....core.case import Shape
from ....core.errors import BuildError
from ....core.operator import Sources
from ....core.shrinking import Result, shrink
from ....core.trial import Backend, Outcome, TestRun, Trial
from ....instrument.cpp.program import Program
from ....instrument.dryrun.prediction import Prediction
from ....instrument.rewrite.edits import apply
from ..mutations.mutation import Mutation
from ..mutations.order import sort_key
from ..proof.proof import failures
from ..side_effects import count_side_effects
from .budget import DEVICE_BUILD, PREDICTION, price_of_tests
from .search import Builds, MutationSearch

# Odd, so that the data seldom divides evenly among them.
_FEW_CORES = (3, 7)


class _CallSize(NamedTuple):
    cores: int
    shape: Shape  # of the largest input


class SievedSearch(MutationSearch):
    """Builds one mutation at a time, and takes the first that passes."""

    def passing(self, builds: Builds, later: Builds = ()) -> Iterator[Mutation]:
        original = self._program.sources
        whole = _CallSize(self._backend.cores, self._evidence.case.main_shape)
        faulty = {call: self._predict(original, call) for call in (self._small_call(whole), whole)}
        # No trial is cheap here, so the evidence orders all of them.
        for mutation in sorted((mutation for mutations in builds for mutation in mutations), key=sort_key):
            if self._budget.is_spent:
                return
            sources = apply(original, mutation.edits)
            if all(self._is_promising(sources, call, before) for call, before in faulty.items()):
                self.tried += 1
                if self._passes(mutation, sources):
                    yield mutation

    def passing_in_pairs(self, mutations: Sequence[Mutation]) -> Iterator[Mutation]:
        """Yields nothing, since each pair would cost a build."""
        return iter(())

    def _small_call(self, whole: _CallSize) -> _CallSize:
        """Returns a call that is amiss in the same way, and far quicker to work through."""
        original = self._predict(self._program.sources, whole)
        if original is None or not original.flaws:
            return whole

        def is_alike(call: _CallSize) -> bool:
            prediction = self._predict(self._program.sources, call)
            return prediction is not None and prediction.flaws == original.flaws

        cores = next((count for count in _FEW_CORES if is_alike(_CallSize(count, whole.shape))), None)
        if cores is None:
            return whole

        def results(shapes: list[Shape]) -> list[Result]:
            return ["fails" if is_alike(_CallSize(cores, shape)) else "passes" for shape in shapes]

        return _CallSize(cores, shrink(whole.shape, 0, results).smallest)

    def _predict(self, sources: Sources, call: _CallSize) -> Prediction | None:
        self._budget.spend(PREDICTION)
        program = Program(self._backend.operator, sources, with_shared_headers=True)
        return Prediction.of(program, call.cores, self._evidence.case.arguments_for(call.shape), self._backend.chip)

    def _is_promising(self, sources: Sources, call: _CallSize, before: Prediction | None) -> bool:
        if before is None:
            return True
        if (after := self._predict(sources, call)) is None:
            return False
        mutated, faulty = Outcome("pass", launches=after.launches()), Outcome("pass", launches=before.launches())
        if faulty.ub_excess:
            return not mutated.ub_excess and after.flaws <= before.flaws
        return (not after.flaws or after.flaws < before.flaws) and count_side_effects(mutated, faulty) == 0

    def _passes(self, mutation: Mutation, sources: Sources) -> bool:
        self._budget.spend(DEVICE_BUILD)
        try:
            (outcome,) = self._backend.replay(sources, self._evidence.case, [Trial()])
        except BuildError:
            return False
        if not outcome.passed:
            return False
        self._budget.spend(price_of_tests(self._results))
        (results,) = self._backend.test(sources, [TestRun()])
        if still_failing := failures(results):
            self._standings.incomplete[mutation] = set(still_failing)
        return not still_failing


def search_type(backend: Backend) -> type[MutationSearch]:
    return MutationSearch if backend.is_emulated else SievedSearch
