"""Finds the project and the operator that a target names."""

import os
from dataclasses import replace
from pathlib import Path

from ...core.chips import DEFAULT_CHIP, PLAIN_950, Chip, find_chip
from ...core.errors import NotChecked
from ...core.messages import say
from ...core.operator import ExtraHeaders, Operator, Sources
from ...phases.review.subject import ReviewSubject
from ...projects.chips import needs_950
from ...projects.discovery import test_files
from ...projects.opbase import with_all_header_folders
from ...projects.project import Project, find_root, list_names
from ..files.output import last_operator
from .options import Target, pairs

_DESIGN_DOCUMENTS = ("design.md", "docs/design.md", "doc/design.md")


def open_project(target: Target) -> Project:
    """Reads the project as it is on the disk now."""
    return _project_at(find_root(target.project), target)


def open_operator(target: Target) -> tuple[Project, Operator]:
    """Returns the operator that the target names, or the obvious one if it names none, with its own project.

    That project may be a subfolder of the repository in which the command was given.
    """
    project, operator = _open_operator(target)
    if target.soc is None and needs_950(project.tree, operator):
        return _open_operator(replace(target, soc=PLAIN_950))
    return project, operator


def _open_operator(target: Target) -> tuple[Project, Operator]:
    project = open_project(target)
    operator = project.operator(target.op) if target.op else _obvious_operator(project)
    if root := project.inner_root(operator):
        place, project = project.root / operator.place, _project_at(root, target)
        namesakes = [one for one in project.operators_in({place}) if one.name in (operator.name, *operator.aliases)]
        operator = namesakes[0] if namesakes else project.operator(str(place))
    if target.called:
        operator = replace(operator, name=target.called)
    return project, operator


def find_operator(target: Target) -> Operator:
    """Returns that operator alone."""
    return open_operator(target)[1]


def _project_at(root: Path, target: Target) -> Project:
    return Project(
        root, find_chip(target.soc or DEFAULT_CHIP).name, pairs("--define", target.define), _extra_headers(target, root)
    )


def _extra_headers(target: Target, root: Path) -> ExtraHeaders:
    for folder in target.include_dir:
        if not folder.is_dir():
            raise NotChecked(say("-I {folder}: no such folder.", folder=folder))
    for file in target.include:
        if not file.is_file():
            raise NotChecked(say("--include {file}: no such file.", file=file))
    folders = [folder for given in target.include_dir for folder in with_all_header_folders(given.resolve())]
    return ExtraHeaders(
        folders=tuple(dict.fromkeys(os.path.relpath(folder, root) for folder in folders)),
        first=tuple(os.path.relpath(file.resolve(), root) for file in target.include),
    )


def _obvious_operator(project: Project) -> Operator:
    """Returns the operator of the current folder, the only one, or the one that was debugged last."""
    here = Path.cwd().resolve()
    local = [operator for operator in project.operators if here.is_relative_to(project.root / operator.folder)]
    choices = local or project.operators
    choices = [operator for operator in choices if not operator.gives_way] or choices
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
