"""A tensor that the kernel takes for another type."""

import pytest
from ascend_precision.core.trace import Transfer
from ascend_precision.phases.analysis.element_types import mistyped_tensors
from support.scripted_backend import failing, launch_of
from support.snippets import Snippet, kernel_with


@pytest.mark.parametrize(
    ("given", "taken", "severities"),
    [
        ("bfloat16", "float32", ["error"]),
        ("int64", "int32", ["warning"]),
        ("float32", "float32", []),
        ("bfloat16", "uint16", []),
    ],
)
def test_only_types_of_one_family_are_confused(given, taken, severities):
    source = Snippet(kernel_with("x.SetGlobalBuffer((__gm__ float*)input);", "DataCopy(a, x, n);"))
    load = source.instruction("DataCopy(a", taken)
    launch = launch_of(instructions=[load])
    launch.transfers = [Transfer(load.site, 0, 0, False, 4096, 0, 32, 0, 1)]
    findings = mistyped_tensors(source.program, failing(launches=[launch], tensors_at={4096: ("x", given)}))
    assert [finding.severity for finding in findings] == severities
    assert all(finding.location == source.line("SetGlobalBuffer") for finding in findings)
