"""A pass is an account: no failed comparison, and no test of the operator, is left out of it."""

import textwrap

import pytest
from ascend_precision.core.progress import Progress
from ascend_precision.core.trial import TestRun as Run
from ascend_precision.debugger.report.model import Report
from ascend_precision.debugger.target.options import Target
from ascend_precision.debugger.target.testing import open_tested

OP = "leaky_gate"
# The example's kernel is right for one tile of 1024 elements, and wrong for more on one core.
PRELUDE = """
import os, sys, time, unittest
import numpy as np, pytest, torch, torch_npu, example_ops
def pair(size):
    x, gate = torch.randn(size), torch.rand(size)
    return torch.ops.npu.leaky_gate(x.npu(), gate.npu(), 0.5).cpu(), torch.where(x > 0, x, x / 2) * gate
def right(): return pair(512)
def wrong(): return pair(96 * 1024)
def nearly():
    out, ref = right()
    return out, ref * (1 + 1e-4)
"""
FAILED = {
    "prints": "print('ok' if torch.allclose(*wrong(), atol=1e-4) else 'bad')",
    "returns_false": "out, ref = wrong(); return out.tolist() == ref.tolist()",
    "swallows": "try: torch.testing.assert_close(*wrong())\nexcept AssertionError: pass",
    "swallows_a_shape": "out, ref = right()\ntry: torch.testing.assert_close(out, ref[:7])\nexcept Exception: pass",
    "swallows_numpy": "try: np.testing.assert_allclose(*(x.numpy() for x in wrong()))\nexcept Exception: pass",
    "swallows_beside_a_range_check": "out, ref = wrong(); torch.allclose(out, ref); assert out.abs().max() < 10",
    "asserts_only_a_part": "out, ref = wrong(); assert out[:99].allclose(ref[:99])\nprint(out.allclose(ref))",
    "skips_afterwards": "if not torch.allclose(*wrong()): pytest.skip('known')",
    "xfails_afterwards": "if not torch.allclose(*wrong()): pytest.xfail('known')",
    "breaks_while_it_dumps": "if not torch.allclose(*wrong()): open('no/such/folder', 'w')",
    "prints_a_small_error": "out, ref = nearly(); print((out - ref).abs().max().item() < 1e-5)",
    "prints_a_tensor_bound": "out, ref = nearly(); print('bad' if (out - ref).abs().max() > 1e-5 else 'ok')",
    "meets_one_of_two_bounds": "e = (lambda a, b: a - b)(*nearly()).abs(); print(e.mean() < 1 and e.max() < 1e-5)",
    "prints_a_count": "out, ref = nearly(); print(torch.isclose(out, ref).logical_not().sum().item() == 0)",
    "prints_a_numpy_error": "out, ref = wrong(); print(np.abs(out.numpy() - ref.numpy()).max() < 1e-3)",
    "asserts_only_the_first_size": "for n in (512, 98304):\n    e = float(torch.sub(*pair(n)).abs().max())\n"
    "    assert n > 512 or e < 1e-5",
    "has_a_timing_first": "t = time.time(); p = wrong(); assert time.time() - t < 1e-9 and torch.allclose(*p)",
    "fell_back": "try: torch.ops.npu.softplus(torch.ones(8).npu())\nexcept RuntimeError: pass\n"
    "assert torch.allclose(*wrong())",
    "hides_behind_a_wanted_one": "out, ref = wrong(); assert not out.equal(-ref)\nprint(out.allclose(ref))",
}
PASSED = {
    "wants_a_difference": "out, ref = right(); assert not torch.allclose(out, -ref)",
    "wants_a_difference_in_numpy": "out, ref = right(); assert np.abs(out.numpy() + 1 - ref.numpy()).max() > 0.5",
    "wants_an_error": "out, ref = right()\nwith pytest.raises(AssertionError): torch.testing.assert_close(out, -ref)",
    "wants_a_distance": "out, ref = right(); assert (out - ref * 2).abs().max().item() > 0.1",
    "tries_equality_first": "out, ref = nearly(); print(out.equal(ref)); assert (out - ref).abs().max() < 1e-2",
    "tries_a_tight_bound_first": "p = nearly(); assert torch.allclose(*p) or torch.allclose(*p, rtol=1e-3)",
    "falls_back_on_sorting": "out, ref = right(); ref = ref.flip(0)\nif not out.allclose(ref):\n"
    "    assert out[:99].sum().isclose(ref[-99:].sum(), atol=1e-3)",
    "allows_outliers": "out, ref = right(); ref[0] += 9; assert torch.isclose(out, ref).float().mean() > 0.99",
    "allows_outliers_in_numpy": "a, b = (x.numpy() for x in right()); b[0] += 9; assert np.isclose(a, b).mean() > 0.99",
    "grades_its_error": "e = torch.sub(*nearly()).abs().max().item(); print('best' if e < 1e-7 else e < 1e-2)",
    "keeps_the_worst": "w = 0.0\nfor _ in 'ab': w = max(w, torch.sub(*nearly()).abs().max().item())\nprint(w < 1)",
    "subtracts_a_bias": "out, ref = right(); b = torch.ones(512); torch.testing.assert_close(out - b, ref - b)",
    "times_it": "t = time.time(); p = right(); assert time.time() - t < 1e-9 and torch.allclose(*p)",
    "raises_if_slow": "t = time.time(); right()\nif time.time() - t > 1e-9: raise RuntimeError('slow')",
    "counts_no_failures": "right(); print('FAILED: 0, 0 FAILED')",
}
LEFT_OUT = {
    "needs_another_operator": "torch.ops.npu.softplus(torch.ones(8).npu()); right()",
    "skips_for_our_gap": "try: torch_npu.npu_fusion_attention\nexcept AttributeError: pytest.skip('old')\nright()",
    "prints_fail": "out, ref = wrong(); print('PASS' if out.tolist() == ref.tolist() else 'FAIL')",
    "has_a_random_reference": "x = torch.ones(64)\nout = torch.ops.npu.leaky_gate(x.npu(), x.npu(), 0.5).cpu()\n"
    "torch.testing.assert_close(out, torch.nn.functional.dropout(x))",
}
MARKED = """
@pytest.mark.xfail
def test_xfail_wrong(): torch.testing.assert_close(*wrong())
@pytest.mark.xfail(strict=True)
def test_xfail_right(): torch.testing.assert_close(*right())
@pytest.mark.xfail
def test_xfail_refused(): torch.ops.npu.leaky_gate(torch.ones(3).npu(), torch.ones(4).npu(), 0.5)
def test_of_another_operator(): torch.ops.npu.softplus(torch.ones(8).npu())
class Marked(unittest.TestCase):
    @unittest.expectedFailure
    def test_expected_failure(self): self.assertEqual(*(x.tolist()[-1] for x in wrong()))
    def test_skips_one_part(self):
        with self.subTest(): self.skipTest("later")
        with self.subTest(): self.assertEqual(*(x.tolist()[-1] for x in wrong()))
    def test_unittest_timing(self):
        t = time.time(); right(); self.assertLess(time.time() - t, 1e-9)
    def test_unittest_difference(self):
        out, ref = right(); self.assertFalse(torch.equal(out, -ref))
def test_exits():
    if not torch.allclose(*wrong()): pytest.exit("wrong")
def test_after_the_exit(): right()
if __name__ == "__main__":
    sys.exit(not torch.allclose(*wrong()))
"""
STATUSES = {
    **dict.fromkeys(FAILED, "failed"),
    **dict.fromkeys(PASSED, "passed"),
    **dict.fromkeys(LEFT_OUT, "left out"),
    **dict.fromkeys(("xfail_wrong", "expected_failure", "skips_one_part", "exits", "__main__"), "failed"),
    **dict.fromkeys(("xfail_right", "unittest_timing", "unittest_difference"), "passed"),
    **dict.fromkeys(("xfail_refused", "of_another_operator"), "skipped"),
    "after_the_exit": "left out",
}


def test_every_style_of_test_gets_its_true_outcome(project):
    bodies = (FAILED | PASSED | LEFT_OUT).items()
    functions = "".join(f"def test_{name}():\n{textwrap.indent(body, '    ')}\n" for name, body in bodies)
    project.test_file(OP).write_text(PRELUDE + functions + MARKED)
    with open_tested(Target(OP, project.root), Report(OP), Progress()) as (backend, verdict):
        (again,) = backend.test(backend.sources, [Run()])
    for results in (verdict.results, again):
        found = {result.test.rpartition("::")[2].removeprefix("test_"): result.status for result in results}
        assert {name: "left out" if s in ("broken", "unsupported") else s for name, s in found.items()} == STATUSES


@pytest.mark.slow
def test_a_swallowed_failure_is_debugged_like_any_other(project):
    body = "def test_it():\n    out, ref = wrong()\n    assert not out.equal(-ref)\n    print(out.allclose(ref))\n"
    project.test_file(OP).write_text(PRELUDE + body)
    report = project.report("debug", OP)
    assert "gateGm[tile]" in project.line(report["findings"][0])
    assert (report["exit"], report["verification"]) == (1, "verified")


@pytest.mark.parametrize(
    ("body", "words", "reason"),
    [
        ("def test_more(): wrong()", ("--max-elements", "2000"), "--max-elements 196608"),
        ("def test_more(): os._exit(0)\ndef test_last(): assert torch.allclose(*wrong())", (), "ended the process"),
    ],
)
def test_a_test_that_we_leave_out_prevents_a_pass(project, body, words, reason):
    project.test_file(OP).write_text(f"{PRELUDE}def test_small(): assert torch.allclose(*right())\n{body}\n")
    report = project.report("verify", OP, *words)
    assert (report["exit"], report["tests"]["passed"]) == (2, 1)
    assert reason in report["reason"]


WRAPPERS = "import torch\ndef gated(x, gate): return torch.ops.npu.leaky_gate(x, gate, 0.5)\n"


def test_a_missing_package_excuses_only_a_test_of_something_larger(project):
    project.test_file(OP).write_text(f"{PRELUDE}def test_small(): assert torch.allclose(*right())\n")
    (project.root / "python/example_ops/example_ops/api.py").write_text(WRAPPERS)
    (project.root / "tests").mkdir()
    for name, call in (("layer", "api.gated"), ("operator", "torch.ops.npu.leaky_gate")):
        text = "import no_such_compiler\nfrom example_ops import api\n"
        text += f"@no_such_compiler.jit\ndef test_it(): {call}(1, 2)\n"
        (project.root / f"tests/test_{name}.py").write_text(text)
    report = project.report("verify", OP)
    assert (report["exit"], len(report["skipped"])) == (2, 2)
    assert report["reason"].startswith("tests/test_operator.py") and "1 test gave no verdict" in report["reason"]
