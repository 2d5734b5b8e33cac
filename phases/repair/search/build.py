"""The second stage: compiles hundreds of mutations into one build, and drops those that the compiler refuses."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

from ....core.errors import BuildError
from ....core.operator import Sources
from ....core.trial import Backend
from ....instrument.cpp.program import Program
from ....instrument.rewrite.choices import with_choices, without_rejected
from ..mutations.mutation import Mutation
from .budget import HOST_BUILD, KERNEL_BUILD, PER_MUTATION_BUILT, Budget

# g++ refuses each pair of types once, however many mutations use it, so a build may take many quick attempts. The
# first few are usual, and are made whatever is left of the budget.
_USUAL_ATTEMPTS = 5
_MOST_ATTEMPTS = 30


@dataclass(frozen=True, eq=False)
class BuiltMutation:
    """A mutation within the build that holds it."""

    mutation: Mutation
    sources: Sources
    choice: int  # the number that switches it on
    is_in_host: bool = False  # some part of it


class SharedBuild:
    """The build of some mutations. It may be begun ahead of need, and is paid for only once it is used."""

    def __init__(self, backend: Backend, program: Program, mutations: Sequence[Mutation]) -> None:
        self._backend, self._program, self._mutations = backend, program, mutations
        self._choices = {number: mutation.choices for number, mutation in enumerate(mutations, 1)}
        self._sources: Sources | None = None  # once they have compiled
        self._refusals = 0
        self._await_usual_attempts: Callable[[], None] | None = None

    def begin(self) -> None:
        """Has the usual attempts made on a spare core."""
        if self._await_usual_attempts is None:
            self._await_usual_attempts = self._backend.start(self._make_usual_attempts)

    def finish(self, budget: Budget) -> list[BuiltMutation]:
        """Returns the mutations that compile together. There are none if an error cannot be put down to any."""
        price = HOST_BUILD if any(map(self._is_in_host, self._mutations)) else KERNEL_BUILD
        (self._await_usual_attempts or self._make_usual_attempts)()
        budget.spend(self._refusals * price.refused)
        while self._is_open and self._refusals < _MOST_ATTEMPTS and not budget.is_spent:
            if not self._attempt():
                budget.spend(price.refused)
        if self._sources is None:
            return []
        budget.spend(price.accepted + PER_MUTATION_BUILT * len(self._choices))
        accepted = {number: self._mutations[number - 1] for number in self._choices}
        return [BuiltMutation(one, self._sources, number, self._is_in_host(one)) for number, one in accepted.items()]

    def _is_in_host(self, mutation: Mutation) -> bool:
        return any(self._program.is_host(part.node) for part in mutation.parts or [mutation])

    @property
    def _is_open(self) -> bool:
        return self._sources is None and bool(self._choices)

    def _make_usual_attempts(self) -> None:
        while self._is_open and self._refusals < _USUAL_ATTEMPTS:
            self._attempt()

    def _attempt(self) -> bool:
        """Tells whether the choices compile. If not, it drops those at fault, or all if none can be blamed."""
        sources = with_choices(self._program.sources, self._choices)
        try:
            self._backend.build(sources)
        except BuildError as error:
            self._refusals += 1
            accepted = without_rejected(self._choices, error.compiler_output)
            self._choices = accepted if len(accepted) < len(self._choices) else {}
            return False
        self._sources = sources
        return True
