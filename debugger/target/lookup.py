"""Finds the project and the operator that a target names."""

from dataclasses import replace
from pathlib import Path

from ...core.chips import Chip, find_chip
from ...core.errors import NotChecked
from ...core.messages import say
from ...core.operator import Operator, Sources
from ...phases.review.subject import ReviewSubject
from ...projects.discovery import test_files
from ...projects.project import Project, find_root, list_names
from ..files.output import last_operator
from .options import Target, pairs

_DESIGN_DOCUMENTS = ("design.md", "docs/design.md", "doc/design.md")


def open_project(target: Target) -> Project:
    """Reads the project as it is on the disk now."""
    return Project(find_root(target.project), find_chip(target.soc).name, pairs("--define", target.define))


def find_operator(target: Target) -> Operator:
    """Returns the operator that the target names, or the obvious one if it names none."""
    project = open_project(target)
    operator = project.operator(target.op) if target.op else _obvious_operator(project)
    if target.called:
        operator = replace(operator, name=target.called)
    if target.input and operator.has_op_def:
        # A call from the OpDef goes past the binding, which then need not build.
        operator = replace(operator, registrations=())
    return operator


def _obvious_operator(project: Project) -> Operator:
    """Returns the operator of the current folder, the only one, or the one that was debugged last."""
    here = Path.cwd().resolve()
    local = [operator for operator in project.operators if here.is_relative_to(project.root / operator.folder)]
    choices = local or project.operators
    if len(choices) == 1:
        return choices[0]
    last = last_operator(project.root)
    for operator in choices:
        if operator.name == last:
            return operator
    raise NotChecked(say("Name the operator. This project has: {operators}.", operators=list_names(choices)))


def review_subject(operator: Operator, sources: Sources, chip: Chip, cores: int | None = None) -> ReviewSubject:
    """Gathers what the review reads: these sources, the operator's design document, and its tests."""
    designs = [operator.path_of(name) for name in _DESIGN_DOCUMENTS]
    paths = [path for path in designs if (operator.project / path).is_file()][:1]
    paths += [file.path for file in test_files(operator)]
    documents = {path: (operator.project / path).read_bytes() for path in paths}
    return ReviewSubject(operator, sources, documents, chip, cores)
