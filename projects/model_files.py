"""Finds the files with `class Model` and `class ModelNew`."""

import ast
from pathlib import Path

from ..core.operator import ModelTest, Operator
from .bundles import model_code


def model_of(operator: Operator, given: Path | None) -> Path | None:
    """Finds the file with `class Model`. `given` is the file, or the folder of such files, that the user named."""
    if given and given.is_file():
        return given.resolve() if _defines_class(given, "Model") else None
    search, home = model_test_of(operator), operator.project / operator.folder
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


def model_test_of(operator: Operator) -> ModelTest:
    return operator.default_test if isinstance(operator.default_test, ModelTest) else ModelTest()


def find_model_new(operator: Operator) -> Path | None:
    """Finds the file with the `class ModelNew` that calls this operator."""
    search = model_test_of(operator)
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
