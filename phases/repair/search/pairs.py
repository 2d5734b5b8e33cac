"""Combines mutations of different statements, for two mistakes of which neither can be mended alone.

There are millions of pairs, so only three kinds are tried. One mistake is often made twice, as code is copied from
branch to branch. Where two mistakes each spoil every element, mending one often brings the values nearer. And failing
that, both may be among the very likeliest.
"""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import combinations, islice

from ....instrument.cpp.program import Program
from ....instrument.cpp.syntax import Call, Node
from ..mutations.mutation import Mutation
from ..mutations.order import sort_key
from ..mutations.rules import MutationRule, Tier

# In the points of `sort_key`, beside the rarity of the rarest part.
_REPEATED = 10
_REPEATED_ON_ANOTHER_VALUE = 15
_SECOND_MISTAKE = Tier.VERY_COMMON

_MOST_PLACES = 4  # an edit that fits more places is of something commonplace, such as a count
_MOST_REPEATED, _MOST_PER_RULE = 300, 25  # a missing step alone can be repeated in hundreds of ways
_MOST_AMONG_NEARER = 20  # are combined with each other
_MOST_LEADS, _MOST_PER_LEAD = 4, 100  # the very nearest are combined with the likeliest of all
_MOST_AMONG_LIKELIEST = 70


def pairs(
    program: Program, mutations: Sequence[Mutation], nearer: Sequence[Mutation], telling: Sequence[Mutation]
) -> list[Mutation]:
    """Returns the combinations that are worth a trial, the most promising first.

    Alone, the `nearer` mutations brought the values nearer, and the `telling` ones changed them and did no harm.
    """
    helping = set(nearer)
    repeated = [whole for group in _alike(program, mutations) for whole in _repetitions(group)]
    repeated.sort(key=lambda whole: (helping.isdisjoint(whole.parts), sort_key(whole)))
    couples = list(combinations(nearer[:_MOST_AMONG_NEARER], 2))
    for lead in nearer[:_MOST_LEADS]:
        couples += islice(((lead, other) for other in telling if _are_apart([lead, other])), _MOST_PER_LEAD)
    likeliest = telling[:_MOST_AMONG_LIKELIEST]
    couples += [(first, second) for at, second in enumerate(likeliest) for first in likeliest[:at]]
    different = [_combined(_in_order(couple), _SECOND_MISTAKE) for couple in couples if _are_apart(couple)]
    by_parts: dict[frozenset[Mutation], Mutation] = {}
    for whole in (*islice(_few_of_each_rule(repeated), _MOST_REPEATED), *different):
        by_parts.setdefault(frozenset(whole.parts), whole)
    return list(by_parts.values())


def _in_order(mutations: Iterable[Mutation]) -> list[Mutation]:
    return sorted(mutations, key=lambda mutation: mutation.node.location)


def _few_of_each_rule(mutations: Iterable[Mutation]) -> Iterator[Mutation]:
    taken: Counter[MutationRule] = Counter()
    for mutation in mutations:
        taken[mutation.rule] += 1
        if taken[mutation.rule] <= _MOST_PER_RULE:
            yield mutation


def repetitions_of(program: Program, mutation: Mutation, mutations: Sequence[Mutation]) -> list[Mutation]:
    """Returns the mutation together with the same one elsewhere: in every place that it fits, and then in each."""
    group = next((group for group in _alike(program, mutations) if mutation in group), [mutation])
    group.sort(key=lambda other: other is not mutation)
    return [whole for whole in _repetitions(group) if whole.parts[0] is mutation]


def _alike(program: Program, mutations: Iterable[Mutation]) -> list[list[Mutation]]:
    """Groups the mutations that do the same in places of the same sort, each group in the order of the source."""
    groups: dict[tuple[object, ...], list[Mutation]] = defaultdict(list)
    for mutation in mutations:
        node = mutation.node
        texts = tuple("".join(edit.text.split()) for edit in mutation.edits)
        # What a real number lacks, another may lack too: both of two distances their root.
        if program.category_of(node) == "real" and all(node.compact in text for text in texts):
            change = "", tuple(text.replace(node.compact, "@") for text in texts)
        else:
            change = node.compact if mutation.choices[0].place in ("value", "instead") else "", texts
        groups[mutation.rule, program.is_host(node), _use_of(mutation.choices[0].target), change].append(mutation)
    found = (group for group in groups.values() if 1 < len(group) <= _MOST_PLACES)
    return [_in_order(group) for group in found]


def _use_of(target: Node) -> tuple[object, ...]:
    """Returns the call and the position that an expression is passed at, or else what sort of code holds it."""
    holder = target.parent
    if holder and holder.kind == "argument_list" and holder.parent and holder.parent.kind == "call_expression":
        return Call(holder.parent).name, holder.children.index(target)
    if holder is None or holder.kind in ("init_declarator", "assignment_expression"):
        return ()
    return (holder.kind,)


def _repetitions(group: list[Mutation]) -> Iterator[Mutation]:
    for parts in dict.fromkeys([tuple(group), *combinations(group, 2)]):
        if len(parts) > 1 and _are_apart(parts):
            is_literal = len({part.node.compact for part in parts}) == 1
            yield _combined(parts, _REPEATED if is_literal else _REPEATED_ON_ANOTHER_VALUE)


def _are_apart(parts: Sequence[Mutation]) -> bool:
    """Tells whether no two of them touch one statement, so that their edits and their choices can be joined."""
    for one, other in combinations(parts, 2):
        for first in one.choices:
            for second in other.choices:
                is_nested = first.target.contains(second.target) or second.target.contains(first.target)
                if is_nested or first.target.statement is second.target.statement:
                    return False
    return True


def _combined(parts: Sequence[Mutation], penalty: int) -> Mutation:
    first = parts[0]
    return replace(
        first,
        edits=tuple(edit for part in parts for edit in part.edits),
        choices=tuple(choice for part in parts for choice in part.choices),
        penalty=max(part.rarity for part in parts) + penalty - first.rule.tier,
        distance=min(part.distance for part in parts),
        parts=tuple(parts),
    )
