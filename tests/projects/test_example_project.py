"""What is read from the example project once it is rearranged."""

from ascend_precision.projects.project import Project
from ascend_precision.projects.sources import read_sources


def load(project, op):
    operator = Project(project.root, "Ascend910B").operator(op)
    return operator, read_sources(operator)


def test_flags_come_from_the_kernels_own_cmake_target(project):
    (project.root / "csrc" / "CMakeLists.txt").write_text(
        """
        set(SOURCES ops/softplus/op_kernel/softplus.cpp)  # a comment (with a bracket
        if(SOC_VERSION MATCHES "^Ascend910" AND NOT UNSET)
            list(APPEND SOURCES ${CMAKE_CURRENT_SOURCE_DIR}/ops/row_center/op_kernel/row_center.cpp)
        else()
            list(APPEND SOURCES ops/leaky_gate/op_kernel/leaky_gate.cpp)
        endif()
        ascendc_library(special STATIC ${SOURCES})
        ascendc_compile_definitions(special PRIVATE -DHAVE_WORKSPACE "WIDTH=4")
        ascendc_compile_options(special PRIVATE --cce-auto-sync=off)
        """
    )
    special, ordinary = (load(project, op)[0].kernels[0] for op in ("row_center", "leaky_gate"))
    assert (special.defines, special.auto_sync) == (("HAVE_WORKSPACE", "WIDTH=4"), False)
    assert (ordinary.defines, ordinary.auto_sync) == ((), True)


def test_a_folder_may_hold_several_operators_under_other_names(project):
    shared = project.root / "csrc" / "activations"
    for op in ("softplus", "leaky_gate"):
        for path in (project.host(op), project.kernel(op)):
            (shared / path.parent.name).mkdir(parents=True, exist_ok=True)
            path.rename(shared / path.parent.name / f"{op}_{path.parent.name[3:]}.cpp")
    operator = Project(project.root, "Ascend910B").operator("softplus")
    assert [unit.path for unit in operator.hosts] == ["csrc/activations/op_host/softplus_host.cpp"]
    assert project.report("verify", "softplus", "--test", project.test_file("softplus"))["tests"] == {
        "passed": 3,
        "failed": 3,
    }
