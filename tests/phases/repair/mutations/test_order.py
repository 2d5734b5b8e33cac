"""What moves a mutation up or down from its rule's tier."""

import pytest
from ascend_precision.core.evidence import ProbeResult
from ascend_precision.core.finding import Finding
from ascend_precision.core.kinds.ordering import MISSING_SYNC, WAIT_HANG
from ascend_precision.core.kinds.tiling import GM_OFFSET
from ascend_precision.core.messages import NOTHING
from ascend_precision.instrument.rewrite.edits import apply
from ascend_precision.phases.repair.mutations.order import sort_key
from ascend_precision.phases.repair.mutations.priors import likeness
from ascend_precision.phases.repair.mutations.rules import MutationRule
from ascend_precision.phases.repair.search.propose import propose
from support.scripted_backend import failing, hazard_of
from support.small_kernel import files, line_of, situation_of


def proposed(sources, line, text, **evidence):
    """Returns the mutation that writes this text on the line that holds `line`."""
    place = line_of(sources, line)
    mutations = propose(situation_of(sources, **evidence))
    (found,) = [m for m in mutations if m.node.location == place and [c.text for c in m.choices] == [text]]
    return found


def test_the_evidence_decides_what_is_tried_first_and_not_which_of_those_that_pass_is_best():
    sources = files(steps="Muls(b, a, gain, n);\nAbs(b, b, 5);")
    probes = [ProbeResult(line_of(sources, "Abs("), 1, 0, 0, "b", False, NOTHING)]
    rare_and_near = proposed(sources, "Abs(", "4", probes=probes)
    common_and_far = proposed(sources, "int64_t offset", "GetBlockIdx() * total", probes=probes)
    assert sort_key(rare_and_near) < sort_key(common_and_far)
    assert sort_key(rare_and_near, if_it_passes=True) > sort_key(common_and_far, if_it_passes=True)


def test_a_variable_that_nothing_reads_is_the_likeliest_one_meant():
    sources = files(locals="int64_t rest = total % tile;", n="tile")
    assert proposed(sources, "int64_t n", "rest").rarity < proposed(sources, "int64_t n", "total").rarity


def test_a_variable_is_not_left_unread():
    steps = "Muls(b, a, gain, n);"
    only_use = proposed(files(steps=steps), "Muls(", "scale")
    one_of_two = proposed(files(steps=f"{steps}\nAdds(b, b, gain, n);"), "Muls(", "scale")
    assert only_use.rarity > one_of_two.rarity


def test_an_idiom_is_restored():
    sources = files(n="(total + tile - 2) / tile")
    restoring, other = (proposed(sources, "int64_t n", f"(total + tile - {number}) / tile") for number in (1, 3))
    assert restoring.rarity < other.rarity


def test_a_pointless_expression_comes_last():
    sources = files(n="total - tile")
    assert proposed(sources, "int64_t n", "total - total").rarity > proposed(sources, "int64_t n", "total - 1").rarity


def test_the_reviews_first_suspect_counts_among_those_that_pass_too():
    sources = files()
    suspect = Finding(GM_OFFSET, "warning", line_of(sources, "int64_t n"), NOTHING)
    named = proposed(sources, "int64_t n", "total", suspects=[suspect])
    assert (
        sort_key(named, if_it_passes=True)[0] < sort_key(proposed(sources, "int64_t n", "total"), if_it_passes=True)[0]
    )


def test_a_flag_is_set_before_its_wait_though_the_review_names_the_line_after_that():
    sources = files(steps="WaitFlag<HardEvent::MTE2_V>(0);\nMuls(b, a, gain, n);")
    hang = failing(hazard_of(WAIT_HANG, fatal=True, **{"from": "MTE2", "to": "V"}))
    situation = situation_of(
        sources, hang, suspects=[Finding(MISSING_SYNC, "warning", line_of(sources, "Muls("), NOTHING)]
    )
    flags = [mutation for mutation in propose(situation) if mutation.rule is MutationRule.MISSING_FLAG]
    best = min(flags, key=lambda mutation: sort_key(mutation, if_it_passes=True))
    code = b"".join(apply(situation.program.sources, best.edits).values())
    assert code.index(b"SetFlag") < code.index(b"WaitFlag")


def test_host_code_that_the_launch_does_not_depend_on_is_left_alone():
    sources = files()
    places = {mutation.node.location for mutation in propose(situation_of(sources))}
    assert line_of(sources, "int64_t blocks") in places
    assert line_of(sources, "int64_t logged") not in places


@pytest.mark.parametrize(
    ("one", "other", "share"),
    [("tiling.tileLength", "tile_length", 1), ("tileLength", "tileCount", 1 / 3), ("8", "n", 0)],
)
def test_names_are_alike_by_their_words(one, other, share):
    assert likeness(one, other) == share
