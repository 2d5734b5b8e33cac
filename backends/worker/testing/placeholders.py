"""Lets a test run whose imports lead to a package that is not installed, and that the test itself never uses.

The tests of a kernel in a large project import that project's helpers, and through them a whole serving framework.
Once a run has broken on such an import, the next one puts a placeholder for the absent module, and for each module of
the project that cannot be imported without it. A placeholder's names can be imported, and called while files are being
imported, which is how such projects load their operators. Any other use raises the error that the import would have.
So no value, decorator or list of cases can come from one.
"""

import importlib.abc
import importlib.machinery
import importlib.util
import sys
from collections.abc import Sequence
from pathlib import Path
from types import FrameType, ModuleType
from typing import Any, NoReturn

from ....core.messages import Message, listed, say
from ...runner.jobs import JobContext


class _Placeholder:
    """A name of a module that could not be imported."""

    def __init__(self, error: ImportError) -> None:
        self._error = error

    def __getattr__(self, name: str) -> "_Placeholder":
        if name.startswith("_"):
            raise AttributeError(name)
        return self

    def __call__(self, *args: Any, **kwargs: Any) -> "_Placeholder":
        is_decorator = any(map(callable, args))
        if is_decorator or not _is_top_of_a_module(sys._getframe(1)):
            self._refuse()
        return self

    def _refuse(self, *_: object) -> NoReturn:
        raise ModuleNotFoundError(str(self._error), name=self._error.name)

    __bool__ = __iter__ = __getitem__ = __len__ = __index__ = __float__ = __eq__ = __ne__ = __mro_entries__ = _refuse
    __hash__ = object.__hash__


def _is_top_of_a_module(frame: FrameType) -> bool:
    return frame.f_code.co_name == "<module>"


def _fill_with_placeholders(module: ModuleType, error: ImportError) -> None:
    """Empties the module, and makes it answer for any name but those of its submodules and of pytest's hooks."""
    for name in [name for name in vars(module) if not name.startswith("__")]:
        delattr(module, name)

    def placeholder(name: str) -> _Placeholder:
        is_submodule = importlib.machinery.PathFinder.find_spec(name, vars(module).get("__path__", []))
        if name.startswith(("__", "pytest_", "collect_ignore")) or is_submodule:
            raise AttributeError(name)
        return _Placeholder(error)

    vars(module)["__getattr__"] = placeholder


class _ForgivingLoader(importlib.abc.Loader):
    """Runs a module with its own loader, if it has one, and leaves placeholders if that fails for want of another."""

    def __init__(self, loader: Any, left_out: dict[str, ImportError]) -> None:
        self._loader = loader
        self._left_out = left_out

    def __getattr__(self, name: str) -> Any:
        return getattr(self._loader, name)

    def exec_module(self, module: ModuleType) -> None:
        try:
            if self._loader is None:
                raise ModuleNotFoundError(f"No module named {module.__name__!r}", name=module.__name__)
            self._loader.exec_module(module)
        except ModuleNotFoundError as error:
            self._left_out[module.__name__] = error
            _fill_with_placeholders(module, error)


class Placeholders(importlib.abc.MetaPathFinder):
    """The finder that does this for one job."""

    def __init__(self, context: JobContext) -> None:
        self._project = context.project
        self._absent = context.absent_modules
        selection = context.selection
        self._tests = {context.project / file.path for file in (*selection.files, *selection.spare)}
        self._left_out: dict[str, ImportError] = {}

    def install(self) -> None:
        """Goes before all other finders, if an earlier run has missed a module."""
        if self._absent:
            sys.meta_path[:] = [self, *(finder for finder in sys.meta_path if finder is not self)]

    @property
    def remarks(self) -> list[Message]:
        """Says what was left out."""
        if not self._left_out:
            return []
        return [
            say(
                "These modules could not be imported for want of {absent}, and the tests ran without them: {modules}.",
                absent=listed(sorted({str(error.name) for error in self._left_out.values()})),
                modules=listed(sorted(self._left_out)),
            )
        ]

    def find_spec(
        self, fullname: str, path: Sequence[str] | None = None, target: ModuleType | None = None
    ) -> importlib.machinery.ModuleSpec | None:
        others = (finder for finder in sys.meta_path if finder is not self)
        spec = next(filter(None, (finder.find_spec(fullname, path, target) for finder in others)), None)
        if spec is None:
            is_missed = any(f"{fullname}.".startswith(f"{name}.") for name in self._absent)
            if is_missed and _importing_file() in self._tests:
                return importlib.util.spec_from_loader(
                    fullname, _ForgivingLoader(None, self._left_out), is_package=True
                )
        elif spec.origin and self._project in Path(spec.origin).parents and Path(spec.origin) not in self._tests:
            spec.loader = _ForgivingLoader(spec.loader, self._left_out)
        return spec


def _importing_file() -> Path:
    """Returns the file whose import statement is being run."""
    frame: FrameType | None = sys._getframe(2)
    while frame and frame.f_back and frame.f_code.co_filename.startswith("<frozen importlib"):
        frame = frame.f_back
    return Path(frame.f_code.co_filename if frame else "").absolute()
