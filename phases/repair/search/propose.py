"""The first stage: lists the mutations of an operator, likeliest first, and shares them out among builds."""

from dataclasses import dataclass, replace

from ....core.evidence import Evidence
from ....core.kinds.arithmetic import MISSING_STEP
from ....core.signature import Mark
from ..candidate import Situation
from ..mutations import calls, cube_defaults, expressions, guards, missing_signals, missing_steps, statements, ub_budget
from ..mutations.context import MutationContext
from ..mutations.mutation import Mutation
from ..mutations.order import sort_key
from ..mutations.rules import CALLED_FOR, MutationRule

_FINDERS = (expressions, calls, statements, missing_steps, missing_signals, guards, ub_budget, cube_defaults)
# A bonus of one tier. The review reads the source and not the run, so it still counts among mutations that pass.
_FIRST_SUSPECT_OF_THE_REVIEW = -10
_LACKS_A_ROOT = -30  # from a rare mistake to a common one

# The first build is small, since it usually holds the repair. The others are as large as g++ compiles in seconds.
_IN_THE_FIRST_BUILD = 300
_PER_BUILD = 900
_MOST_IN_THE_KERNEL = 6000


@dataclass(frozen=True)
class BuildPlan:
    """The mutations of each build, in the order in which they are built."""

    likely: list[list[Mutation]]  # these go before the strategies' large repairs
    unlikely: list[list[Mutation]]


def propose(situation: Situation) -> list[Mutation]:
    """Returns every mutation once, in the order of `sort_key`."""
    context = MutationContext(situation)
    weighed = (_weighed(context, mutation) for finder in _FINDERS for mutation in finder.mutations(context))
    by_effect: dict[tuple[object, ...], Mutation] = {}
    for mutation in sorted(filter(None, weighed), key=sort_key):
        effect = tuple((choice.target, choice.place, "".join(choice.text.split())) for choice in mutation.choices)
        by_effect.setdefault(effect, mutation)
    return list(by_effect.values())


def _weighed(context: MutationContext, mutation: Mutation) -> Mutation | None:
    """Returns it with what the evidence says of its line, or None if the failure cannot depend on that."""
    distance = 0 if mutation.rule in CALLED_FOR else context.suspicion.distance(mutation.node)
    if distance is None:
        return None
    if mutation.kind is MISSING_STEP:
        distance = min(distance, missing_steps.FARTHEST_GAP)
    penalty, suspects = mutation.penalty, context.situation.evidence.suspects
    if suspects:
        statement = mutation.node.statement
        if statement.spans(suspects[0].location) and "body" not in statement.fields:
            penalty += _FIRST_SUSPECT_OF_THE_REVIEW
    if mutation.rule is MutationRule.MISSING_ROOT and _may_lack_a_root(context.situation):
        penalty += _LACKS_A_ROOT
    return replace(mutation, penalty=penalty, distance=distance)


def _may_lack_a_root(situation: Situation) -> bool:
    """Tells whether the values show that a function of the reference's is missing, in a kernel that takes no root."""
    departure = situation.evidence.departure
    if departure is None or departure.finding.kind is not MISSING_STEP:
        return False
    return not any("sqrt" in call.name.lower() for call in situation.program.kernel_calls)


def plan_builds(situation: Situation, mutations: list[Mutation]) -> BuildPlan:
    """Shares out sorted mutations. The host's get a build of their own, which is slow, so it seldom goes first."""
    program, evidence = situation.program, situation.evidence
    host = [mutation for mutation in mutations if program.is_host(mutation.node)][:_PER_BUILD]
    if not evidence.baseline.launches or evidence.case.output_mismatch:
        return BuildPlan([host], [])
    kernel = [mutation for mutation in mutations if not program.is_host(mutation.node)][:_MOST_IN_THE_KERNEL]
    first = kernel[:_IN_THE_FIRST_BUILD]
    rest = [kernel[start : start + _PER_BUILD] for start in range(_IN_THE_FIRST_BUILD, len(kernel), _PER_BUILD)]
    host_matters = _host_matters(evidence)
    if host and host[0].rule is MutationRule.TOO_FEW_BYTES_PER_ELEMENT:
        builds = [host, first, *rest]
    elif host_matters:
        builds = [first, host, *rest]
    else:
        builds = [first, *rest[:1], host, *rest[1:]]
    likely = 2 if host_matters else 1
    return BuildPlan(builds[:likely], builds[likely:])


def _host_matters(evidence: Evidence) -> bool:
    """Tells whether the host is as likely to be at fault as the kernel.

    Tiling decides which elements are written, and seldom what is written to them.
    """
    if evidence.statistics is None or evidence.stopped:
        return True
    return bool(evidence.signature & {Mark.NEVER_WRITTEN, Mark.ONE_CORE_PASSES})
