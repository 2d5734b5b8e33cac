"""Where the value of a field that overflows was computed."""

from ascend_precision.core.finding import Finding, Location
from ascend_precision.core.kinds.tiling import NARROW_FIELD
from ascend_precision.core.messages import NOTHING
from ascend_precision.instrument.cpp.program import Program
from ascend_precision.phases.localization.origins import origins_of
from ascend_precision.projects.project import Project
from ascend_precision.projects.sources import read_sources
from support import axpy


def test_a_field_that_overflows_is_followed_to_its_count_and_not_to_the_offset(tmp_path):
    store = "DataCopyPad(zGm[start + tile], z, DataCopyExtParams{(uint16_t)tileLength, 2, 0, 0, 0});"
    contents = axpy.files(store=store, tile="int64_t tileLength = FloorAlign(ubSize, 64);")
    axpy.write(tmp_path, contents)
    (operator,) = Project(tmp_path, "Ascend910B").operators
    place = Location(operator.kernels[0].path, contents["op_kernel/axpy.cpp"].split("\n").index(store) + 1)
    symptom = Finding(NARROW_FIELD, "warning", place, NOTHING)
    (origin,) = origins_of(Program(operator, read_sources(operator)), symptom)
    assert str(origin.message).startswith("`FloorAlign(ubSize, 64)`")
