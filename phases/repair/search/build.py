"""The second stage: compiles hundreds of mutations into one build, and drops those that the compiler refuses."""

from collections.abc import Sequence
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


def build(backend: Backend, program: Program, mutations: Sequence[Mutation], budget: Budget) -> list[BuiltMutation]:
    """Returns the mutations that compile together. There are none if an error cannot be put down to any of them."""
    choices = {number: mutation.choices for number, mutation in enumerate(mutations, 1)}
    price = (
        HOST_BUILD
        if any(program.is_host(part.node) for mutation in mutations for part in mutation.parts or [mutation])
        else KERNEL_BUILD
    )
    for attempt in range(_MOST_ATTEMPTS):
        if not choices or (attempt >= _USUAL_ATTEMPTS and budget.is_spent):
            break
        sources = with_choices(program.sources, choices)
        try:
            backend.build(sources)
        except BuildError as error:
            budget.spend(price.refused)
            accepted = without_rejected(choices, error.compiler_output)
            if len(accepted) == len(choices):
                break
            choices = accepted
        else:
            budget.spend(price.accepted + PER_MUTATION_BUILT * len(choices))
            return [BuiltMutation(mutations[number - 1], sources, number) for number in choices]
    return []
