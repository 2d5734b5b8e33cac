"""A program of GoogleTest cases, each of which is a test of its own. One script makes the data of them all."""

import re
import tempfile
from pathlib import Path

import pytest
import torch

from ....core.operator import Scripts
from .program_test import data_files, run_and_check
from .programs import ProgramExit, StandaloneProgram

__all__ = ["GtestCases", "Scripts"]

# These are the lines of emulator/host/include/ascend_emu_host/gtest.h.
_LISTED = re.compile(r"^test: (\S+)$", re.MULTILINE)
_FAILURE = re.compile(r"^test failure: (.*)$", re.MULTILINE)
_SKIPPED = re.compile(r"^test skipped: (.*)$", re.MULTILINE)


class GtestCases:
    """The cases of the program that the worker has loaded."""

    def __init__(self, scripts: Scripts, home: str) -> None:
        self._scripts = scripts
        self._home = home
        self.names: list[str] = _LISTED.findall(StandaloneProgram.current.dry_run(["--gtest_list_tests"]).printed)
        self._files = self._make_files()

    def _make_files(self) -> dict[str, torch.Tensor]:
        """Returns the data by the paths at which the program looks for it."""
        project = Path.cwd()
        with tempfile.TemporaryDirectory(dir=project / self._home) as folder:
            files = data_files(self._scripts, project, Path(folder))
        # Such a build puts its programs into a folder of their own.
        sources = (path.read_bytes() for path in (project / self._home).glob("*.*") if path.is_file())
        prefix = "../" if any(b'"../' in source for source in sources) else ""
        return {prefix + path: values for path, values in files.items() if not path.startswith("..")}

    def check(self, name: str) -> None:
        """Runs one case. It gets the files in a folder of its own name, and those that are in no case's folder."""
        __tracebackhide__ = True
        others = set(self.names) - {name}
        files = {path: values.clone() for path, values in self._files.items() if others.isdisjoint(Path(path).parts)}
        with tempfile.TemporaryDirectory() as top:
            folder = Path(top, "bin")
            folder.mkdir()
            run_and_check(files, folder, [f"--gtest_filter={name}", *self._scripts.arguments], _failure_of)


def _failure_of(ending: ProgramExit) -> str | None:
    """Goes by the assertions alone, since a case may print of errors that it tolerates."""
    if skipped := _SKIPPED.search(ending.printed):
        pytest.skip(skipped[1].strip())
    if failure := _FAILURE.search(ending.printed):
        return f"the case expects that {failure[1].strip()}"
    return f"the program exits with {ending.status}" if ending.status else None
