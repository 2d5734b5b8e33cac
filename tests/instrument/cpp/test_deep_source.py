"""Generated code, with chains of hundreds of branches or terms, is read without recursing over it."""

import pytest
from ascend_precision.core.evidence import Evidence
from ascend_precision.debugger.report.errors import describe_error
from ascend_precision.instrument.cpp.program import Program
from ascend_precision.instrument.probes.plan import plan_probes
from ascend_precision.phases.repair.candidate import Situation
from ascend_precision.phases.repair.mutations.context import MutationContext
from ascend_precision.projects.project import Project
from ascend_precision.projects.sources import read_sources
from support import axpy
from support.scripted_backend import case_of, failing

CHAINS = {
    "else if": "".join(f"if (total == -{n}) {{ gain = {n}.0f; }} else " for n in range(1, 600)) + "gain = alpha;",
    "blocks": "{" * 1200 + "gain = alpha;" + "}" * 1200,
    "sum": "Muls(a, a, 1.0f" + " + 0.0f * alpha" * 1500 + ", n);",
}


@pytest.mark.parametrize("chain", CHAINS)
def test_the_code_beside_a_long_chain_is_still_probed_and_searched(chain, tmp_path):
    arithmetic = f"float gain = alpha;\n{CHAINS[chain]}\nMuls(a, a, gain, n);\nAdd(a, a, b, n - 7);"
    axpy.write(tmp_path, axpy.files(arithmetic=arithmetic))
    (operator,) = Project(tmp_path, "Ascend910B").operators
    program = Program(operator, read_sources(operator))
    assert "Add" in {probe.call.name for probe in plan_probes(program)}
    searched = [node.text for node in MutationContext(Situation(program, Evidence(case_of(), failing()))).expressions]
    assert "n - 7" in searched
    assert len(searched) < 400
    assert max(map(len, searched)) <= 2000


def test_what_is_deeper_still_is_refused_with_the_limit():
    assert "the limit is some 200 levels" in str(describe_error(RecursionError()))
