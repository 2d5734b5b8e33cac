"""A patch is held to the device compiler's rules, and to the other operators that use its files."""

import pytest
from ascend_precision.backends.cpu.backend import open_runtime
from ascend_precision.backends.cpu.build.builder import Builder
from ascend_precision.core.chips import find_chip
from ascend_precision.core.progress import Progress
from ascend_precision.debugger.commands.debug.device_rules import DeviceRules
from ascend_precision.debugger.commands.debug.siblings import Siblings
from ascend_precision.debugger.target.lookup import find_operator, open_project
from ascend_precision.debugger.target.options import Target
from ascend_precision.projects.dependents import other_users

OP = "leaky_gate"
KERNEL = f"csrc/ops/{OP}/op_kernel/{OP}.cpp"
HEADER = f"csrc/ops/{OP}/op_kernel/lent.h"
LENGTH = "static_cast<uint32_t>(count * sizeof(float))"


class BuildingBackend:
    """Builds, and runs nothing."""

    chip = find_chip("910B")

    def __init__(self, runtime, operator):
        builder = Builder(runtime, [operator], self.chip)
        self.operator, self.sources = operator, builder.sources
        self.build, self.refusals = builder.build, builder.refusals

    def patched(self, path, old, new):
        assert old.encode() in self.sources[path]
        return {**self.sources, path: self.sources[path].replace(old.encode(), new.encode(), 1)}


@pytest.fixture
def backend_of(project):
    with open_runtime(Progress()) as runtime:
        yield lambda: BuildingBackend(runtime, find_operator(Target(OP, project.root)))


def test_narrowing_in_braces_is_refused_and_gets_its_cast(backend_of):
    backend = backend_of()
    rules, narrowed = DeviceRules(backend), backend.patched(KERNEL, LENGTH, "count * sizeof(float)")
    check = rules.attack(narrowed).check
    assert (check.passed, "narrowing" in str(check.detail)) == (False, True)
    assert rules.with_casts(narrowed) == backend.sources


@pytest.mark.slow
def test_only_what_the_patch_adds_counts(project, backend_of):
    project.edit(project.kernel(OP), "LeakyRelu(", "uint16_t own{count};\nuint32_t lanes = own;\nLeakyRelu(")
    backend = backend_of()
    rules = DeviceRules(backend)
    for line, is_accepted in (
        ("uint32_t more(count);", True),
        ("int32_t* address = count;", False),
        ("negativeSlope += 0.0f * static_cast<float>(lanes);", False),
    ):
        patched = backend.patched(KERNEL, "LeakyRelu(", f"{line}\nLeakyRelu(")
        assert (rules.with_casts(patched) == patched, rules.attack(patched).check.passed) == (True, is_accepted), line


@pytest.fixture
def sharing(project):
    """softplus includes a header of leaky_gate, through one of its own."""
    (project.root / HEADER).write_text("#pragma once\nconstexpr float ONE = 1.0f;\n")
    (project.kernel("softplus").parent / "lent.h").write_text(f'#include "../../{OP}/op_kernel/lent.h"\n')
    (project.kernel("row_center").parent / "lent.h").write_text("// another file of that name\n")
    for op in (OP, "softplus", "row_center"):
        project.edit(
            project.kernel(op), '#include "kernel_operator.h"', '#include "kernel_operator.h"\n#include "lent.h"'
        )
    return project


def test_the_users_of_a_file_are_found_through_its_includes(sharing):
    target = Target(OP, sharing.root)
    users = {name: other_users(open_project(target), find_operator(target), [name]) for name in (HEADER, KERNEL)}
    assert {name: [user.name for user in found] for name, found in users.items()} == {HEADER: ["softplus"], KERNEL: []}


@pytest.mark.slow
def test_a_patch_must_not_cost_another_operator_a_test(sharing, backend_of):
    sharing.edit(sharing.kernel("softplus"), "Adds(y, y, static_cast<T>(1.0f)", "Adds(y, y, static_cast<T>(ONE)")
    backend = backend_of()
    siblings = Siblings(backend, Target(OP, sharing.root), Progress())
    assert siblings.attack(backend.patched(KERNEL, "gateGm[tile]", "gateGm[0]")) is None
    harmful = siblings.attack(backend.patched(HEADER, "1.0f", "2.0f"))
    assert (harmful.refutes, harmful.check.passed, "softplus" in str(harmful.check.detail)) == (True, False, True)
    harmless = backend.patched(HEADER, "1.0f", "2.0f / 2")
    assert siblings.attack(harmless).check.passed is True
    sharing.test_file("softplus").unlink()
    assert siblings.attack(harmless).check.passed is None
