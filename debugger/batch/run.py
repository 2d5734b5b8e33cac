"""Shares the operators out, keeps their results as they come, and takes an interrupted run up where it stopped."""

import contextlib
import os
import re
from collections import Counter
from collections.abc import Generator, Sequence
from dataclasses import dataclass, replace
from importlib.metadata import version
from pathlib import Path

from ...backends.runner.cache import digest
from ...core.errors import NotChecked
from ...core.language import ENGLISH, preference
from ...core.messages import say
from ...core.operator import Operator
from ...core.progress import Progress
from ...projects.discovery import test_files
from ...projects.model_files import model_of
from ...projects.shipped_tests import shipped_files
from ..files.output import output_folder
from ..files.writing import write_together
from ..render.junit import batch_junit
from ..report.batch import Batch, OperatorResult
from ..report.words import word
from ..target.command_lines import option_words
from ..target.lookup import open_project
from ..target.options import Target
from .cluster import run_on_ray
from .dependencies import Dependencies
from .journal import as_lines, read_lines
from .local import run_here
from .tasks import Task

# No operator can have this name, so its folder is free.
_FOLDER = "all-operators"


@dataclass(frozen=True)
class Parallelism:
    """How many tasks run at once, and where."""

    jobs: int | None = None
    ray: str | None = None  # a cluster's address


def run_all(command: str, target: Target, more: Sequence[str], parallelism: Parallelism, progress: Progress) -> Batch:
    """Runs a command on every operator of the target's project, with the target's options and these further words."""
    project = open_project(target)
    target = _with_portable_paths(target, project.root, parallelism)
    options = [*option_words(target), *more]
    if preference.json != ENGLISH:
        options += ["--lang", preference.json]
    headline = [] if preference.prose == preference.json else ["--headline", preference.prose]
    dependencies = Dependencies(project.root, project.operators)
    operators_at = Counter(operator.place for operator in project.operators)
    tasks, files_of = [], {}
    for operator in project.operators:
        files = files_of[operator.name] = dependencies.files(operator, _given_files(operator, target))
        key = digest([version("ascend-precision"), command, options, dependencies.key(operator, files)])
        # An operator that has its place to itself is named by that, which is found without reading the others.
        naming = [f"./{operator.place}", "--called", operator.name]
        if operators_at[operator.place] > 1:
            naming = [operator.name]
        tasks.append(Task(operator.name, operator.place, (command, *naming, *options, *headline), key))

    folder = output_folder(project.root, _FOLDER)
    journal = folder / f"{command}.unfinished.jsonl"
    done = _resume(journal, tasks, progress)
    remaining = [task for task in tasks if task.operator not in done]
    with (
        journal.open("ab", buffering=0) as stream,
        contextlib.closing(_perform_all(remaining, project.root, parallelism, progress)) as results,
    ):
        for result in results:
            progress.raise_if_cancelled()  # the result of a task that was killed must not be kept
            done[result.operator] = result
            # If a file was edited meanwhile, the key may not be that of what ran. A patch of our own is such an edit.
            if not dependencies.have_changed(files_of[result.operator]):
                stream.write(as_lines([result]))
            progress.note(
                say(
                    "[{done}/{total}] {operator}: {status} ({seconds:.0f} s)",
                    done=len(done),
                    total=len(tasks),
                    operator=result.operator,
                    status=word(result.status),
                    seconds=result.seconds,
                )
            )
    ordered = [done[task.operator] for task in tasks]
    saved = {"jsonl": folder / f"{command}.jsonl", "junit": folder / f"{command}.xml"}
    write_together({saved["jsonl"]: as_lines(ordered), saved["junit"]: batch_junit(command, ordered)})
    journal.unlink()
    return Batch(ordered, {form: os.path.relpath(path, project.root) for form, path in saved.items()})


def _resume(journal: Path, tasks: list[Task], progress: Progress) -> dict[str, OperatorResult]:
    """Returns an interrupted run's results that still hold, by operator, and drops the others from the journal."""
    keys = {task.key for task in tasks}
    done = {result.operator: result for result in read_lines(journal) if result.key in keys}
    if done:
        progress.note(
            say(
                "Resuming: {done} of {total} were done before. Delete {journal} to start afresh.",
                done=len(done),
                total=len(tasks),
                journal=journal,
            )
        )
    write_together({journal: as_lines(done.values())})
    return done


def _perform_all(
    tasks: Sequence[Task], project: Path, parallelism: Parallelism, progress: Progress
) -> Generator[OperatorResult, None, None]:
    if parallelism.ray and tasks:
        return run_on_ray(tasks, project, parallelism.ray, parallelism.jobs, progress)
    return run_here(tasks, project, parallelism.jobs or 1, progress)


def _with_portable_paths(target: Target, root: Path, parallelism: Parallelism) -> Target:
    """Makes the options' paths relative to the project, since each task runs in its root or in a copy of that."""
    if target.op or target.input or target.attr or target.case or target.golden or target.args is not None:
        raise NotChecked(say("--all takes every operator. Leave out OP, --input, --attr, --args, --golden and --case."))

    def portable(given: str | Path) -> str:
        path = Path(given).resolve()
        if parallelism.ray and not path.is_relative_to(root):
            raise NotChecked(
                say(
                    "--ray sends only the project to the nodes. Move {given} into {project}.", given=given, project=root
                )
            )
        return os.path.relpath(path, root)

    return replace(
        target,
        reference=None if target.reference is None else portable(target.reference),
        include_dir=tuple(Path(portable(folder)) for folder in target.include_dir),
        include=tuple(Path(portable(file)) for file in target.include),
    )


def _given_files(operator: Operator, target: Target) -> list[Path]:
    """Returns the operator's tests and references. Those of the options may lie outside the project."""
    paths = [operator.project / file.path for file in test_files(operator)]
    reference = None
    if target.reference:
        reference = operator.project / re.sub(r"(?<=\.py):.*", "", target.reference)
        paths.append(reference)
    if target.test:
        paths.append(operator.project / target.test.partition("::")[0])
    if model := model_of(operator, reference):
        paths.append(model)
    paths += [operator.project / path for path in (*shipped_files(operator), *operator.extra_headers.first)]
    paths += [file for folder in operator.extra_headers.folders for file in (operator.project / folder).rglob("*.h*")]
    return [Path(os.path.normpath(path)) for path in paths]
