"""Values followed back through variables, calls and the launch."""

from ascend_precision.instrument.ascendc import api
from ascend_precision.instrument.cpp.flow import backward_slice
from ascend_precision.instrument.cpp.program import Program
from ascend_precision.projects.project import Project
from ascend_precision.projects.sources import read_sources


def load(project, op):
    operator = Project(project.root, "Ascend910B").operator(op)
    return operator, read_sources(operator)


def test_an_offset_is_followed_through_the_launch_into_the_host(project):
    program = Program(*load(project, "row_center"))
    store = next(copy for copy in api.copies(program) if copy.direction == "out")
    origins = {node.code for node in backward_slice(program, [store.gm])}
    assert {"core * baseRows", "rows / blockDim", "std::min(rows, VectorCores())"} <= origins
    assert "1.0f / columns" not in origins
