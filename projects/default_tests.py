"""Decides which test to make for an operator, and writes it."""

import ast
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from ..core.errors import NotChecked
from ..core.input_option import GivenInput
from ..core.operator import Operator
from ..instrument import bundles

_MODELS = """import pytest
from ascend_precision.backends.worker.harnesses.models import Models

models = Models({reference!r}, {new!r}, {bounds!r})


@pytest.mark.parametrize("inputs", range(models.count))
def test_model_new(inputs):
    models.compare(inputs)
"""
_DEFINITION = """from ascend_precision.backends.worker.harnesses.definitions import GivenInput, compare


def test_given_inputs():
    compare({name!r}, {inputs!r}, {attributes!r}, {reference!r}, {bounds!r})
"""
_SCRIPTS = """from ascend_precision.backends.cpu.worker.program_test import Scripts, check
"""
_RUN = """

def test_program{suffix}():
    check({scripts!r}, {home!r})
"""


@dataclass(frozen=True)
class Request:
    """What the command line says about the test."""

    function: str | None = None  # FILE.py:FUNCTION
    models: Path | None = None  # a file with `Model`, or a folder of such files
    inputs: Sequence[GivenInput] = ()
    attributes: Mapping[str, str] = field(default_factory=dict)
    bounds: tuple[float, float] | None = None


def made_test(operator: Operator, request: Request) -> tuple[str, str] | None:
    """Its file's name, and its text."""
    if request.inputs or request.attributes:
        return "test_definition.py", _definition_test(operator, request)
    if operator.scripts:
        text = _SCRIPTS
        for number, run in enumerate((operator.scripts, *operator.scripts.later), 1):
            text += _RUN.format(suffix=f"_run_{number}" if number > 1 else "", scripts=run, home=operator.folder)
        return "test_program.py", text
    new, reference = _model_new(operator), model_of(operator, request.models)
    if new and reference:
        text = _MODELS.format(reference=str(reference), new=str(new), bounds=request.bounds)
        return "test_models.py", text
    if request.models or (new and operator.bundle):
        lacking = "class Model, with get_inputs, was" if new else f"class ModelNew that calls {operator.name} was"
        remedy = "Give its file, or a folder of such files, to --reference" if new else "Put it in a model_new.py"
        raise NotChecked(f"No {lacking} found for {operator.place}. {remedy}.")
    return None


def _definition_test(operator: Operator, request: Request) -> str:
    if operator.layout != "registered":
        raise NotChecked(f"--input and --attr call an OpDef, and {operator.name} has none. Write a test for it.")
    if request.function is None:
        raise NotChecked("--input needs --reference FILE.py:FUNCTION, which takes the inputs and then the attributes.")
    return _DEFINITION.format(
        name=operator.torch_names[-1],
        inputs=list(request.inputs),
        attributes=dict(request.attributes),
        reference=request.function,
        bounds=request.bounds,
    )


def _defines(path: Path, name: str) -> bool:
    data = path.read_bytes()
    if name.encode() not in data:
        return False
    try:
        return any(isinstance(node, ast.ClassDef) and node.name == name for node in ast.walk(ast.parse(data)))
    except (SyntaxError, ValueError):
        return f"class {name}(".encode() in data  # running it reports the error


def _nearby(operator: Operator) -> list[Path]:
    return sorted(path for path in (operator.project / operator.folder).glob("*.py") if "test" not in path.stem)


def _model_new(operator: Operator) -> Path | None:
    if operator.bundle:
        path = operator.project / operator.bundle
        return path if bundles.MODEL in bundles.parts_of(path.read_bytes()) else None
    names = [name.encode() for name in (*operator.torch_names, operator.module) if name]
    found = (path for path in _nearby(operator) if _defines(path, "ModelNew"))
    return next((path for path in found if any(name in path.read_bytes() for name in names)), None)


def model_of(operator: Operator, given: Path | None) -> Path | None:
    if given and given.is_file():
        return given.resolve() if _defines(given, "Model") else None
    home = operator.project / operator.folder
    folders = [given.resolve()] if given else [folder / "reference" for folder in (home, *home.parents)]
    stem = Path(operator.bundle).stem if operator.bundle else home.name
    named = [
        path for folder in folders if folder.is_dir() for path in sorted(folder.rglob("*.py")) if path.stem == stem
    ]
    beside = [] if given else [path for path in _nearby(operator) if not operator.bundle or path.stem == "model"]
    return next((path for path in (*beside, *named) if _defines(path, "Model")), None)
