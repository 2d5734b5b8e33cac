"""The runner and a real worker together, on an operator that is written in Python."""

import pytest
from ascend_precision.core.case import InputChange, Variation
from ascend_precision.core.progress import Progress
from ascend_precision.core.trial import Conditions, Trial
from ascend_precision.core.trial import TestRun as Run
from support.toy_backend import RIGHT, TEST_FILE, WRONG_TAIL, toy_backend

TESTS = """
import os, pathlib, time, numpy as np, pytest, torch

def pair(size):
    x = torch.rand(size)
    return torch.ops.toy.scale(x, 2.5), x * 2.5

def test_right(): torch.testing.assert_close(*pair(64))
def test_wrong(): torch.testing.assert_close(*pair(100))
def test_prints_only(): print(torch.allclose(*pair(100)))
def test_swallows_numpy():
    try: np.testing.assert_allclose(*(side.numpy() for side in pair(100)))
    except AssertionError: pass
def test_wants_a_difference():
    out, ref = pair(64)
    assert not torch.allclose(out, -ref)
def test_times_itself():
    start = time.time()
    out, ref = pair(64)
    assert time.time() - start < 0 and torch.allclose(out, ref)
def test_skips(): pytest.skip("later")
def test_misspells(): pair(64)[0].no_such_method()
def test_writes():
    pathlib.Path("relative.txt").write_text("new")
    pathlib.Path(PROJECT, "data.txt").write_text("changed")
    assert pathlib.Path(PROJECT, "data.txt").read_text() == pathlib.Path("data.txt").read_text() == "changed"
    pathlib.Path(OUTSIDE).write_text(str(pair(1)[0].item()))
"""


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return tmp_path_factory.mktemp("toy")


@pytest.fixture(scope="module")
def backend(folder):
    project = folder / "project"
    project.mkdir()
    (project / "data.txt").write_text("mine")
    with toy_backend(project, f"{TESTS}\nPROJECT, OUTSIDE = {str(project)!r}, {str(folder / 'dump')!r}\n") as backend:
        yield backend


def run_alone(backend, name, sources=WRONG_TAIL, **options):
    ((result,),) = backend.test(sources, [Run(only=(f"{TEST_FILE}::test_{name}",), **options)])
    return result


def kernel(body):
    return {"kernel.py": f"import os, signal, time\ndef kernel(x, factor):\n    {body}\n".encode()}


@pytest.fixture(scope="module")
def results(backend):
    (results,) = backend.test(backend.sources, [Run()])
    return {result.test.rpartition("::test_")[2]: result for result in results}


@pytest.fixture(scope="module")
def case(backend):
    return run_alone(backend, "wrong").case


def test_each_test_gets_its_true_status(results):
    assert {name: result.status for name, result in results.items()} == {
        "right": "passed",
        "wrong": "failed",
        "prints_only": "failed",
        "swallows_numpy": "failed",
        "wants_a_difference": "passed",
        "times_itself": "passed",
        "skips": "skipped",
        "misspells": "broken",
        "writes": "passed",
    }
    assert str(results["skips"].message) == "later"


def test_only_a_tests_own_error_is_its_error_text(results):
    assert results["wrong"].error_text.startswith("AssertionError: Tensor-likes are not close")
    assert (results["prints_only"].error_text, results["wrong"].abrupt_end) == ("", None)


def test_a_test_changes_only_the_copy_of_the_project(results, folder):
    assert sorted(path.name for path in (folder / "project").iterdir()) == ["data.txt", TEST_FILE]
    assert (folder / "project/data.txt").read_text() == "mine"


def test_what_an_experiment_writes_outside_the_project_is_taken_back(backend, results, folder):
    real = (folder / "dump").read_text()
    assert run_alone(backend, "writes", corrupt="garbage").status == "passed"
    assert (folder / "dump").read_text() == real


def test_a_crash_is_put_down_to_its_test_and_keeps_its_call(backend):
    result = run_alone(backend, "right", kernel("os.abort()"))
    assert (result.status, result.abrupt_end) == ("failed", "crash")
    assert [tensor.shape for tensor in result.case.inputs] == [(64,)]


def test_a_call_that_never_returns_is_a_timeout(backend):
    result = run_alone(backend, "right", kernel("time.sleep(600)"), conditions=Conditions(seconds=0.001))
    assert (result.status, result.abrupt_end) == ("failed", "timeout")


@pytest.mark.parametrize("body", ["os.kill(os.getpid(), signal.SIGKILL)", "os._exit(0)", "os._exit(3)"])
def test_another_end_of_the_process_says_nothing_of_the_operator(backend, body):
    result = run_alone(backend, "right", kernel(body))
    assert (result.status, result.abrupt_end) == ("unsupported", None)


def test_a_case_is_replayed_on_other_shapes_and_sources(backend, case):
    changes = [InputChange(), InputChange(shape=(64,)), InputChange(shape=(200,))]
    changes.append(InputChange(variation=Variation(shapes=((70,),), redraws=True, scalar=(1, 0.5))))
    trials = [Trial(inputs=change) for change in changes]
    assert [outcome.mismatches for outcome in backend.replay(WRONG_TAIL, case, trials)] == [36, 0, 136, 6]
    assert all(outcome.passed for outcome in backend.replay(RIGHT, case, trials))


def test_the_trials_after_a_crash_are_still_run(backend, case):
    crashing = kernel("return os.abort() if len(x) == 7 else x * factor")
    outcomes = backend.replay(crashing, case, [Trial(inputs=InputChange(shape=(size,))) for size in (6, 7, 8)])
    assert [outcome.status for outcome in outcomes] == ["pass", "fail", "pass"]


def test_the_host_may_refuse_other_inputs_but_not_the_tests_own(backend, case):
    refusing = kernel("raise RuntimeError('no such size')")
    own, other = backend.replay(refusing, case, [Trial(), Trial(inputs=InputChange(shape=(8,)))])
    assert (own.status, own.error_text) == ("fail", "no such size")
    assert (other.status, other.is_refusal) == ("invalid", True)


def test_a_case_is_saved_in_another_shape_with_its_own_reference(backend):
    ((result,),) = backend.test(WRONG_TAIL, [Run((f"{TEST_FILE}::test_wrong",))])
    small = backend.resized(WRONG_TAIL, result.case, (70,))
    (wrong,), (right,) = (backend.replay(sources, small, [Trial()]) for sources in (WRONG_TAIL, RIGHT))
    assert (small.main_shape, small.test, wrong.mismatches, right.passed) == ((70,), result.test, 6, True)
    assert backend.resized(WRONG_TAIL, result.case, (7, 7, 7)) is None


def test_the_tests_are_counted_while_they_run(tmp_path):
    heard = tmp_path / "heard"
    tests = f"""
import os, time
def test_first(): pass
def test_waits_to_be_seen():
    for _ in range(2000):
        if not os.path.exists({str(heard)!r}): time.sleep(0.05)
def test_last(): pass
"""

    class Watcher(Progress):
        def advance(self, done, share, is_bound=False):
            if share and not heard.exists():
                heard.write_text(f"{done} {share:.2f}")

    (tmp_path / "project").mkdir()
    with toy_backend(tmp_path / "project", tests, progress=Watcher()) as backend:
        backend.test(WRONG_TAIL, [Run()])
    assert heard.read_text() == "1 of 3 done 0.33"
