"""Shares the operators out, keeps their results as they come, and takes an interrupted run up where it stopped."""

import contextlib
import os
import re
from collections import Counter
from collections.abc import Callable, Generator, Sequence
from dataclasses import dataclass, replace
from importlib.metadata import version
from pathlib import Path
from typing import Any

from ...backends.runner.cache import digest
from ...core.errors import NotChecked
from ...core.operator import Operator
from ...core.wording import counted
from ...projects.default_tests import model_of
from ...projects.discovery import test_files
from ..files.output import output_folder
from ..files.writing import write_together
from ..report.model import SCHEMA
from ..target.command_lines import option_words
from ..target.lookup import open_project
from ..target.options import Target
from .cluster import run_on_ray
from .inputs import Inputs
from .local import run_here
from .results import as_junit, as_line, read_lines
from .tasks import Result, Task

# No operator can have this name, so its folder is free.
_FOLDER = "all-operators"


@dataclass(frozen=True)
class Spread:
    jobs: int | None = None
    ray: str | None = None


@dataclass
class Batch:
    results: list[Result]
    files: dict[str, str]  # relative to the project, by format

    @property
    def status(self) -> str:
        statuses = {result.status for result in self.results}
        return next(status for status in ("fail", "not-checked", "fixed", "pass") if status in statuses)

    @property
    def summary(self) -> str:
        counts = Counter(result.status.replace("-", " ") for result in self.results)
        return f"{counted(len(self.results), 'operator')}: " + ", ".join(
            f"{n} {name}" for name, n in counts.most_common()
        )

    def to_json(self) -> dict[str, Any]:
        reports = [result.report for result in self.results]
        return {
            "schema": SCHEMA,
            "status": self.status,
            "summary": self.summary,
            "files": self.files,
            "operators": reports,
        }


def run_all(command: str, target: Target, more: Sequence[str], spread: Spread, say: Callable[[str], None]) -> Batch:
    project = open_project(target)
    target = _with_portable_paths(target, project.root, spread)
    places = Counter(operator.place for operator in project.operators)
    inputs, options = Inputs(project.root, project.operators), [*option_words(target), *more]
    read = {operator.name: inputs.files(operator, _given_files(operator, target)) for operator in project.operators}
    tasks = [_task(o, command, options, places[o.place] == 1, inputs.key(o, read[o.name])) for o in project.operators]
    folder = output_folder(project.root, _FOLDER)
    journal, keys = folder / f"{command}.unfinished.jsonl", {task.key for task in tasks}
    done = {result.operator: result for result in read_lines(journal) if result.key in keys}
    if done:
        say(f"Resuming: {len(done)} of {len(tasks)} were done before. Delete {journal} to start afresh.")
    write_together({journal: b"".join(map(as_line, done.values()))})
    remaining = [task for task in tasks if task.operator not in done]
    with (
        journal.open("ab", buffering=0) as stream,
        contextlib.closing(_run(remaining, project.root, spread)) as results,
    ):
        for result in results:
            done[result.operator] = result
            # If a file was edited meanwhile, the key may not be that of what ran. A patch of our own is such an edit.
            if not inputs.have_changed(read[result.operator]):
                stream.write(as_line(result))
            say(f"[{len(done)}/{len(tasks)}] {result.operator}: {result.status} ({result.seconds:.0f} s)")
    ordered = [done[task.operator] for task in tasks]
    files = {"jsonl": folder / f"{command}.jsonl", "junit": folder / f"{command}.xml"}
    write_together({files["jsonl"]: b"".join(map(as_line, ordered)), files["junit"]: as_junit(command, ordered)})
    journal.unlink()
    return Batch(ordered, {name: os.path.relpath(path, project.root) for name, path in files.items()})


def _run(tasks: Sequence[Task], project: Path, spread: Spread) -> Generator[Result, None, None]:
    if spread.ray and tasks:
        yield from run_on_ray(tasks, project, spread.ray, spread.jobs)
    else:
        yield from run_here(tasks, project, spread.jobs or 1)


def _with_portable_paths(target: Target, root: Path, spread: Spread) -> Target:
    """Each task runs in the project's root, or in a copy of it."""
    if target.op or target.input or target.attr or target.case:
        raise NotChecked("--all takes every operator. Leave out OP, --input, --attr and --case.")
    if target.reference is None:
        return target
    path = Path(target.reference).resolve()
    if spread.ray and root not in path.parents:
        raise NotChecked(f"--ray sends only the project to the nodes. Move {target.reference} into {root}.")
    return replace(target, reference=os.path.relpath(path, root))


def _given_files(operator: Operator, target: Target) -> list[Path]:
    """Its tests and references. Those of the options may lie outside the project."""
    paths = [operator.project / file.path for file in test_files(operator)]
    reference = operator.project / re.sub(r"(?<=\.py):.*", "", target.reference) if target.reference else None
    test = operator.project / target.test.partition("::")[0] if target.test else None
    paths += filter(None, [reference, test, model_of(operator, reference)])
    return [Path(os.path.normpath(path)) for path in paths]


def _task(operator: Operator, command: str, options: list[str], is_alone: bool, inputs: str) -> Task:
    """A path is found without reading the other operators."""
    named = [f"./{operator.place}", "--called", operator.name] if is_alone else [operator.name]
    key = digest([version("ascend-precision"), command, options, inputs])
    return Task(operator.name, operator.place, (command, *named, *options), key)
