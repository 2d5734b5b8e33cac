"""Writes the test of an operator that has none of its own, or for which the command line describes one."""

import ast
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from ..core.errors import NotChecked
from ..core.input_option import GivenInput
from ..core.messages import say
from ..core.operator import ModelTest, Operator, Scripts
from .bundles import model_code

_MODELS_TEST = """import pytest
from ascend_precision.backends.worker.harnesses.models import Models

models = Models({reference!r}, {new!r}, {bounds!r})


@pytest.mark.parametrize("inputs", range(models.count))
def test_model_new(inputs):
    models.compare(inputs)
"""
_DEFINITION_TEST = """from ascend_precision.backends.worker.harnesses.definitions import GivenInput, compare


def test_given_inputs():
    compare({name!r}, {inputs!r}, {attributes!r}, {reference!r}, {bounds!r})
"""
_PROGRAM_IMPORTS = """from ascend_precision.backends.cpu.worker.program_test import Scripts, check
"""
_PROGRAM_TEST = """

def test_program{suffix}():
    check({scripts!r}, {home!r})
"""


@dataclass(frozen=True)
class DefaultTestOptions:
    """What the command line says about the test."""

    function: str | None = None  # FILE.py:FUNCTION
    models: Path | None = None  # a file with `Model`, or a folder of such files
    inputs: Sequence[GivenInput] = ()
    attributes: Mapping[str, str] = field(default_factory=dict)
    bounds: tuple[float, float] | None = None

    @property
    def describes_a_test(self) -> bool:
        """Whether it asks for a generated test in place of the user's own."""
        return bool(self.inputs or self.attributes or self.models)


@dataclass(frozen=True)
class GeneratedTest:
    """A pytest file that exists only in the scratch copy."""

    name: str
    text: str


def generate_test(operator: Operator, request: DefaultTestOptions) -> GeneratedTest | None:
    """Returns the test that the request describes, or else the operator's default test if its files are there."""
    if request.inputs or request.attributes:
        return _definition_test(operator, request)
    if isinstance(operator.default_test, Scripts):
        return _program_test(operator, operator.default_test)
    return _models_test(operator, request)


def model_of(operator: Operator, given: Path | None) -> Path | None:
    """Finds the file with `class Model`. `given` is the file, or the folder of such files, that the user named."""
    if given and given.is_file():
        return given.resolve() if _defines_class(given, "Model") else None
    search, home = _model_test_of(operator), operator.project / operator.folder
    candidates = []
    if given:
        folders = [given.resolve()]
    else:
        folders = [folder / "reference" for folder in (home, *home.parents)]
        candidates += [path for path in _files_beside(operator) if search.searches_folder or path.stem == "model"]
    stem = search.reference_stem or home.name
    for folder in folders:
        if folder.is_dir():
            candidates += [path for path in sorted(folder.rglob("*.py")) if path.stem == stem]
    return next((path for path in candidates if _defines_class(path, "Model")), None)


def read_model_source(path: Path) -> bytes | str:
    """Returns the Python code of a file with `Model` or `ModelNew`, also where that is a virtual file inside it."""
    data = path.read_bytes()
    embedded = model_code(data)
    return data if embedded is None else embedded


def _definition_test(operator: Operator, request: DefaultTestOptions) -> GeneratedTest:
    if not operator.has_op_def:
        raise NotChecked(
            say("--input and --attr call an OpDef, and {name} has none. Write a test for it.", name=operator.name)
        )
    if request.function is None:
        raise NotChecked(
            say("--input needs --reference FILE.py:FUNCTION, which takes the inputs and then the attributes.")
        )
    text = _DEFINITION_TEST.format(
        name=operator.torch_names[-1],
        inputs=list(request.inputs),
        attributes=dict(request.attributes),
        reference=request.function,
        bounds=request.bounds,
    )
    return GeneratedTest("test_definition.py", text)


def _program_test(operator: Operator, scripts: Scripts) -> GeneratedTest:
    text = _PROGRAM_IMPORTS
    for number, run in enumerate((scripts, *scripts.later), start=1):
        suffix = f"_run_{number}" if number > 1 else ""
        text += _PROGRAM_TEST.format(suffix=suffix, scripts=run, home=operator.folder)
    return GeneratedTest("test_program.py", text)


def _models_test(operator: Operator, request: DefaultTestOptions) -> GeneratedTest | None:
    """Returns the comparison of the two models. If one is lacking, that is an error only where no other test can do."""
    new, reference = _find_model_new(operator), model_of(operator, request.models)
    if new and reference:
        text = _MODELS_TEST.format(reference=str(reference), new=str(new), bounds=request.bounds)
        return GeneratedTest("test_models.py", text)
    if new and (request.models or _model_test_of(operator).model_new):
        raise NotChecked(
            say(
                "No class Model, with get_inputs, was found for {place}. "
                "Give its file, or a folder of such files, to --reference.",
                place=operator.place,
            )
        )
    if request.models:
        raise NotChecked(
            say(
                "No class ModelNew that calls {name} was found for {place}. Put it in a model_new.py.",
                name=operator.name,
                place=operator.place,
            )
        )
    return None


def _model_test_of(operator: Operator) -> ModelTest:
    return operator.default_test if isinstance(operator.default_test, ModelTest) else ModelTest()


def _find_model_new(operator: Operator) -> Path | None:
    """Finds the file with the `class ModelNew` that calls this operator."""
    search = _model_test_of(operator)
    if not search.searches_folder:
        return operator.project / search.model_new if search.model_new else None
    names = [name.encode() for name in (*operator.torch_names, operator.module) if name]
    for path in _files_beside(operator):
        if _defines_class(path, "ModelNew") and any(name in path.read_bytes() for name in names):
            return path
    return None


def _files_beside(operator: Operator) -> list[Path]:
    """Returns the Python files of the operator's folder, but for its tests."""
    return sorted(path for path in (operator.project / operator.folder).glob("*.py") if "test" not in path.stem)


def _defines_class(path: Path, name: str) -> bool:
    data = path.read_bytes()
    if name.encode() not in data:
        return False
    try:
        return any(isinstance(node, ast.ClassDef) and node.name == name for node in ast.walk(ast.parse(data)))
    except (SyntaxError, ValueError):
        return f"class {name}(".encode() in data  # running it reports the error
