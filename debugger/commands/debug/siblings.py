"""Tests a patch on the other operators that are built from the files that it changes."""

import functools
from dataclasses import dataclass

from ....backends.cpu.backend import CpuBackend, open_runtime
from ....backends.cpu.build.builder import Builder
from ....backends.runner.jobs import Judging
from ....core.errors import BuildError, NotChecked
from ....core.operator import Operator, Sources
from ....core.progress import Progress
from ....core.trial import Backend, TestResult, TestRun
from ....core.wording import counted
from ....phases.repair.proof.challenges import Attack
from ....phases.repair.proof.checks import Criterion
from ....projects.default_tests import Request
from ....projects.dependents import other_users
from ....projects.discovery import select_tests
from ...target.lookup import open_project
from ...target.options import Target


@dataclass(frozen=True)
class _Effect:
    is_harmless: bool | None  # None: it is not known
    detail: str = ""


class Siblings:
    """They always run on the emulator. Each gets a worker only for as long as its tests take."""

    def __init__(self, backend: Backend, target: Target, progress: Progress) -> None:
        self._sources, self._target, self._progress = backend.sources, target, progress
        self._users = functools.cache(lambda files: other_users(open_project(target), backend.operator, files))
        self._before: dict[Operator, list[TestResult]] = {}

    def attack(self, sources: Sources) -> Attack | None:
        """Returns None where no other operator uses a patched file."""
        patched = {path: data for path, data in sources.items() if data != self._sources[path]}
        siblings, unknown = self._users(frozenset(patched)), []
        for sibling in list(siblings):
            try:
                with self._progress.activity(f"Testing the patch on {sibling.name}, which uses the same files"):
                    effect = self._effect_on(sibling, patched)
            except NotChecked as error:
                effect = _Effect(None, str(error).partition("\n")[0])
            if effect is None:
                siblings.remove(sibling)
            elif effect.is_harmless is False:
                siblings.insert(0, siblings.pop(siblings.index(sibling)))  # the likeliest to refute the next patch
                return Attack(
                    Criterion.OTHER_OPERATORS.failed(f"it breaks {sibling.name}: {effect.detail}"), refutes=True
                )
            elif effect.is_harmless is None:
                unknown.append(f"{sibling.name} uses a patched file, and is not checked: {effect.detail}")
        if not siblings:
            return None
        if unknown:
            return Attack(Criterion.OTHER_OPERATORS.not_checked(unknown[0]))
        names = ", ".join(sibling.name for sibling in siblings)
        return Attack(Criterion.OTHER_OPERATORS.passed(f"no test is lost in those that use a patched file: {names}"))

    def _effect_on(self, sibling: Operator, patched: Sources) -> _Effect | None:
        """Returns None if its build turns out not to read these files, as where an include is under a condition."""
        with open_runtime(self._progress) as runtime:
            if patched.keys().isdisjoint(Builder(runtime, [sibling], self._target.machine.chip).sources):
                return None
            selection = select_tests(sibling, None, Request())
            judging = Judging(most_elements=self._target.max_elements)
            backend = CpuBackend(runtime, sibling, selection, self._target.machine, judging)
            sources = {path: patched.get(path, data) for path, data in backend.sources.items()}
            try:
                (after,) = backend.test(sources, [TestRun()])
            except BuildError:
                backend.build(backend.sources)
                return _Effect(False, "it no longer compiles")
            if sibling not in self._before:
                (self._before[sibling],) = backend.test(backend.sources, [TestRun()])
        return _compared(self._before[sibling], after)


def _compared(before: list[TestResult], after: list[TestResult]) -> _Effect:
    passing = {result.test: result for result in after if result.is_clean_pass}
    if lost := [result.test for result in before if result.is_clean_pass and result.test not in passing]:
        return _Effect(False, f"{counted(len(lost), 'test')} that passed, such as {lost[0].rpartition('::')[2]}")
    for result in after:
        if result.is_of_operator and result.status in ("broken", "unsupported"):
            return _Effect(None, f"{result.test} cannot run")
    if not any(result.launch_count and (result.compared or result.checks_output) for result in passing.values()):
        return _Effect(None, "none of its tests passes and is seen to check the output")
    return _Effect(True)
