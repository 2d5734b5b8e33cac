"""A mistake is named by what its expression goes on to decide."""

import pytest
from ascend_precision.core.kinds.arithmetic import LOGIC
from ascend_precision.core.kinds.memory import UB_BOUNDS
from ascend_precision.core.kinds.tiling import COPY_LENGTH, CORE_SPLIT, GM_OFFSET, VECTOR_COUNT
from ascend_precision.core.signature import Mark
from ascend_precision.phases.repair.roles import Roles
from support.small_kernel import files, situation_of

SOURCES = files(
    set_up="pipe.InitBuffer(bBuffer, 4096);",
    offset="GetBlockIdx() * 17",
    n="18",
    gain="19.0f",
    steps="Muls(b, a, gain, 20);",
    blocks="21",
)


@pytest.mark.parametrize(
    ("literal", "signature", "kind"),
    [
        ("17", set(), GM_OFFSET),
        ("18", set(), COPY_LENGTH),
        ("18", {Mark.ONE_CORE_PASSES}, COPY_LENGTH),
        ("GetBlockIdx() * 17", {Mark.ONE_CORE_PASSES}, CORE_SPLIT),
        ("19.0f", set(), LOGIC),
        ("20", set(), VECTOR_COUNT),
        ("21", set(), CORE_SPLIT),
        ("4096", set(), UB_BOUNDS),
    ],
)
def test_the_kind_of_a_mistake(literal, signature, kind):
    situation = situation_of(SOURCES, signature=signature)
    program = situation.program
    files = (*program.kernel_files, *program.host_files)
    (node,) = [node for file in files for node in file.root.walk() if node.text == literal]
    assert Roles(program).kind_of_mistake(node, situation.evidence) is kind
    assert kind.mutation_wording


def test_what_a_scalar_store_writes_decides_no_offset():
    situation = situation_of(files(store="yGm.SetValue(17, 19.0f);"))
    index, value = situation.program.kernel_calls[-1].arguments
    roles = Roles(situation.program)
    assert [roles.kind_of_mistake(node, situation.evidence) for node in (index, value)] == [GM_OFFSET, LOGIC]
