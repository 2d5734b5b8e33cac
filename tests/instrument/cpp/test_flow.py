"""Values followed back through variables, calls and the launch."""

from ascend_precision.core.finding import Location
from ascend_precision.instrument.ascendc import api
from ascend_precision.instrument.cpp.flow import as_passed, backward_slice
from ascend_precision.instrument.cpp.program import Program
from ascend_precision.projects.project import Project
from ascend_precision.projects.sources import read_sources
from support.scripted_backend import KERNEL, as_sources, program_of


def load(project, op):
    operator = Project(project.root, "Ascend910B").operator(op)
    return operator, read_sources(operator)


def test_an_offset_is_followed_through_the_launch_into_the_host(project):
    program = Program(*load(project, "row_center"))
    store = next(copy for copy in api.copies(program) if copy.direction == "out")
    origins = {node.code for node in backward_slice(program, [store.gm])}
    assert {"core * baseRows", "rows / blockDim", "std::min(rows, VectorCores())"} <= origins
    assert "1.0f / columns" not in origins


def test_a_parameter_is_followed_to_a_constructor_that_is_called_by_an_alias():
    code = """template <typename T> struct Loader {
                  Loader(int count, int stride) { Use(stride); }
              };
              using Load = Loader<half>;
              void Process(int rows) {
                  Load(1, rows / 16);
                  Load(2, rows / 32);
              }"""
    program = program_of(as_sources({KERNEL: code}))
    (value,) = program.call_at(Location(KERNEL, 2), "Use").arguments
    assert as_passed(program, value, [Location(KERNEL, 2), Location(KERNEL, 7)]).code == "rows / 32"
    assert as_passed(program, value, [Location(KERNEL, 2)]) is value
