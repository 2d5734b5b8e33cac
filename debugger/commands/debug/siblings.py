"""Tests a patch on the other operators that are built from the files that it changes."""

from ....backends.cpu.backend import CpuBackend, open_runtime
from ....backends.cpu.build.builder import Builder
from ....backends.runner.jobs import Judging
from ....core.case import short_name
from ....core.errors import BuildError, NotChecked
from ....core.messages import NOTHING, first_line, listed, say, say_count
from ....core.operator import Operator, Sources
from ....core.progress import Progress
from ....core.trial import Backend, TestResult, TestRun
from ....phases.repair.proof.challenges import Attack
from ....phases.repair.proof.checks import Check, Criterion
from ....projects.default_tests import DefaultTestOptions
from ....projects.dependents import other_users
from ....projects.discovery import select_tests
from ...target.lookup import open_operator
from ...target.options import Target

_CRITERION = Criterion.OTHER_OPERATORS


class Siblings:
    """The operators that share files with the one being repaired.

    They always run on the emulator. Each gets a worker only for as long as its tests take.
    """

    def __init__(self, backend: Backend, target: Target, progress: Progress) -> None:
        self._backend, self._target, self._progress = backend, target, progress
        self._users: dict[frozenset[str], list[Operator]] = {}  # by the files that a patch changes
        self._unpatched_results: dict[Operator, list[TestResult]] = {}

    def attack(self, sources: Sources) -> Attack | None:
        """Refutes a patch that costs another operator a test. Returns None where no other uses a patched file."""
        patched = {path: content for path, content in sources.items() if content != self._backend.sources[path]}
        siblings = self._users_of(frozenset(patched))
        unchecked = []
        for sibling in list(siblings):
            check = self._check(sibling, patched)
            if check is None:
                siblings.remove(sibling)
            elif check.failed:
                # It is the likeliest to refute the next patch too.
                siblings.remove(sibling)
                siblings.insert(0, sibling)
                detail = say("it breaks {operator}: {how}", operator=sibling.name, how=check.detail)
                return Attack(_CRITERION.failed(detail), refutes=True)
            elif not check.passed:
                name, why = sibling.name, check.detail
                unchecked.append(
                    say("{operator} uses a patched file, and is not checked: {why}", operator=name, why=why)
                )
        if not siblings:
            return None
        if unchecked:
            return Attack(_CRITERION.not_checked(unchecked[0]))
        names = listed(sibling.name for sibling in siblings)
        return Attack(_CRITERION.passed(say("no test is lost in those that use a patched file: {names}", names=names)))

    def _users_of(self, files: frozenset[str]) -> list[Operator]:
        """Returns the other operators that may read these files. The list is kept, with what `attack` does to it."""
        if files not in self._users:
            self._users[files] = other_users(*open_operator(self._target), files)
        return self._users[files]

    def _check(self, sibling: Operator, patched: Sources) -> Check | None:
        """Returns None if its build turns out not to read these files, as where an include is under a condition."""
        activity = say("Testing the patch on {operator}, which uses the same files", operator=sibling.name)
        try:
            with self._progress.activity(activity):
                return self._test(sibling, patched)
        except NotChecked as error:
            return _CRITERION.not_checked(first_line(error.message))

    def _test(self, sibling: Operator, patched: Sources) -> Check | None:
        machine = self._target.machine(sibling.soc)
        with open_runtime(self._progress) as runtime:
            if patched.keys().isdisjoint(Builder(runtime, [sibling], machine.chip).sources):
                return None
            selection = select_tests(sibling, None, DefaultTestOptions())
            judging = Judging(most_elements=self._target.max_elements)
            backend = CpuBackend(runtime, selection.operator or sibling, selection, machine, judging)
            sources = {path: patched.get(path, content) for path, content in backend.sources.items()}
            try:
                (after,) = backend.test(sources, [TestRun()])
            except BuildError:
                backend.test(backend.sources, [TestRun()])  # raises if it did not compile before either
                return _CRITERION.failed(say("it no longer compiles"))
            if sibling not in self._unpatched_results:
                (self._unpatched_results[sibling],) = backend.test(backend.sources, [TestRun()])
        return _compare_results(self._unpatched_results[sibling], after)


def _compare_results(before: list[TestResult], after: list[TestResult]) -> Check:
    passing = {result.test: result for result in after if result.is_clean_pass}
    if lost := [result.test for result in before if result.is_clean_pass and result.test not in passing]:
        return _CRITERION.failed(
            say_count(
                "{count} test that passed, such as {test}",
                "{count} tests that passed, such as {test}",
                len(lost),
                test=short_name(lost[0]),
            )
        )
    for result in after:
        if result.is_of_operator and result.status in ("broken", "unsupported"):
            return _CRITERION.not_checked(say("{test} cannot run", test=result.test))
    if not any(result.launch_count and (result.compared or result.checks_output) for result in passing.values()):
        return _CRITERION.not_checked(say("none of its tests passes and is seen to check the output"))
    return _CRITERION.passed(NOTHING)
