"""Probes in the example operators, in several encodings and layouts of the text."""

import re

import pytest
from ascend_precision.instrument.cpp.program import Program
from ascend_precision.instrument.probes.insertion import Aim, insert_probes, remove_probes
from ascend_precision.instrument.probes.plan import plan_probes
from ascend_precision.projects.project import Project
from ascend_precision.projects.sources import read_sources
from support.projects import FAULTS

FORMS = {
    "plain": lambda text: text.encode(),
    "crlf-bom": lambda text: b"\xef\xbb\xbf" + text.replace("\n", "\r\n").encode(),
    "gbk-comments": lambda text: text.replace(";\n", ";  // 注释\n").encode("gbk"),
    "one-line": lambda text: (
        "\n".join(text.split("\n", 2)[:2]).encode() + b"\n" + text.split("\n", 2)[2].replace("\n", " ").encode()
    ),
}


def load(project, op):
    operator = Project(project.root, "Ascend910B").operator(op)
    return operator, read_sources(operator)


@pytest.mark.parametrize("form", FORMS)
@pytest.mark.parametrize("op", [op for op, _ in FAULTS.values()])
def test_probes_come_out_byte_for_byte(project, op, form):
    project.kernel(op).write_bytes(FORMS[form](project.kernel(op).read_text()))
    operator, sources = load(project, op)
    program = Program(operator, sources)
    probes = plan_probes(program)
    probed = insert_probes(program, probes, Aim())
    assert {probe.desc for probe in probes} == {0, 1, 2}
    assert sum(data.count(b"DumpTensor") for data in probed.values()) == sum(bool(probe.tensor) for probe in probes)
    assert remove_probes(probed) == sources


def test_probes_keep_to_the_kernel_when_the_host_has_a_class_of_the_same_name(project):
    name = re.search(r"class (\w+)", project.kernel("leaky_gate").read_text())[1]
    project.host("leaky_gate").write_text(project.host("leaky_gate").read_text() + f"class {name} {{ int a; }};\n")
    operator, sources = load(project, "leaky_gate")
    program = Program(operator, sources)
    probed = insert_probes(program, plan_probes(program), Aim())
    assert [path for path in probed if probed[path] != sources[path]] == [operator.kernels[0].path]
