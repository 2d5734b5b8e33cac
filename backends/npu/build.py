"""Builds any version of the sources with the project's own script, in a copy, and keeps the libraries of each."""

import os
import re
import shutil
from pathlib import Path

from ...core.errors import BuildError, NotChecked, ReasonKind
from ...core.messages import Message, listed, say, sentences
from ...core.operator import Operator, Sources
from ...core.text import decode
from ..runner.cache import digest
from ..runner.output import printed_text
from ..runner.scratch import copy_project
from ..runner.workspace import Workspace

_SCRIPT = "build.sh"
# pip's own installs are sent to the scratch folder. These cannot be.
_CHANGES_INSTALLATION = re.compile(r"^[^#\n]*(pip3? +uninstall|setup\.py +(install|develop)\b)", re.MULTILINE)
_ERROR_LINE = re.compile(r"^.*\b(?:error|Error|ERROR)\b.*$", re.MULTILINE)
# A build's log has thousands of lines, and a compiler's command line is one of thousands of characters.
_MOST_LINES_SHOWN = 4
_LONGEST_LINE_SHOWN = 300
_BREAKAGE = b"#error this build is meant to fail\n"


def build_command(project: Path, given: str | None) -> str:
    """Returns the shell command that builds the project: the user's, or its build.sh if that only builds."""
    if given:
        return given
    remedy = say("Give a command that only builds, in the current folder, with --build-cmd.")
    script = project / _SCRIPT
    if not script.is_file():
        raise NotChecked(sentences(say("{project} has no {script}.", project=project, script=_SCRIPT), remedy))
    if found := _CHANGES_INSTALLATION.search(decode(script.read_bytes())):
        cause = say(
            "{script} runs `{command}`, which would change your installed package.", script=_SCRIPT, command=found[1]
        )
        raise NotChecked(sentences(cause, remedy), ReasonKind.USER_BUILD)
    return f"bash {_SCRIPT}"


class DeviceBuilder:
    """Runs the build command in one copy of the project, so that each build after the first is incremental."""

    def __init__(self, workspace: Workspace, operator: Operator, command: str) -> None:
        self._workspace = workspace
        self._operator = operator
        self._command = command
        self._copy = workspace.scratch / "build" / operator.project.name
        self._copy.parent.mkdir()
        copy_project(operator.project, self._copy, "keep", for_building=True)
        self._built: dict[str, tuple[Path, ...]] = {}
        # What a build makes is removed before the next, so that one which does nothing cannot pass for fresh.
        self._products = [path for path in self._copy.rglob("*.so") if self._holds_the_operator(path)]

    def build(self, sources: Sources) -> tuple[Path, ...]:
        """Returns the libraries that hold this version of the operator, each after those that it needs."""
        key = digest(sorted(sources.items()))
        if key in self._built:
            return self._built[key]
        with self._workspace.progress.activity(say("Building for the device ({command})", command=self._command)):
            self._built[key] = _keep(self._run(sources), self._workspace.scratch / f"libraries-{key}")
            if len(self._built) == 1:
                self._require_kernels_to_be_compiled(sources)
        return self._built[key]

    def _require_kernels_to_be_compiled(self, sources: Sources) -> None:
        """Refuses a build that succeeds with broken kernels. It takes them from elsewhere, and would ignore edits."""
        broken = {unit.path: _BREAKAGE + sources[unit.path] for unit in self._operator.kernels}
        try:
            self._run({**sources, **broken})
        except NotChecked:
            return
        raise NotChecked(
            say(
                "`{command}` succeeds even when {files} cannot compile, so the device would run a kernel that was "
                "built earlier. Give a command that builds the kernels afresh, with --build-cmd.",
                command=self._command,
                files=listed(broken),
            )
        )

    def _run(self, sources: Sources) -> list[Path]:
        """Builds these sources, and returns the libraries that were made for the operator."""
        for name, data in sources.items():
            if (self._copy / name).read_bytes() != data:  # an unchanged file keeps its time, and is not rebuilt
                (self._copy / name).write_bytes(data)
        for path in self._products:
            path.unlink(missing_ok=True)
        earlier = self._library_times()
        status, output, errors = self._workspace.children.run(
            ["bash", "-c", self._command], cwd=self._copy, env=self._environment()
        )
        made = [path for path, time in self._library_times().items() if earlier.get(path) != time]
        self._products = self._of_the_operator(made)
        if status:
            # A tool's standard output comes decoded as file names are. This one is text for the user.
            log = (printed_text(os.fsencode(output)) + errors).replace(f"{self._copy}/", "")
            raise BuildError(self._explain_failure(status, log), log)
        if not self._products:
            raise NotChecked(
                say(
                    "`{command}` made no library that holds {name} in the copy of the project where it ran. "
                    "It must build in its current folder; choose another command with --build-cmd.",
                    command=self._command,
                    name=self._operator.name,
                )
            )
        return self._products

    def _environment(self) -> dict[str, str]:
        """Returns an environment in which pip installs into the scratch folder, where the build then finds it."""
        site = str(self._workspace.scratch / "site")
        python_path = os.pathsep.join(filter(None, [os.environ.get("PYTHONPATH"), site]))
        return {**os.environ, "PIP_TARGET": site, "PYTHONPATH": python_path, "PWD": str(self._copy)}

    def _explain_failure(self, status: int, log: str) -> Message:
        lines = _ERROR_LINE.findall(log)[:_MOST_LINES_SHOWN] or log.splitlines()[-_MOST_LINES_SHOWN:]
        return say(
            "`{command}` failed with status {status}, in a copy of the project:{lines}",
            command=self._command,
            status=status,
            lines="".join(f"\n    {line.strip()[:_LONGEST_LINE_SHOWN]}" for line in lines),
        )

    def _library_times(self) -> dict[Path, int]:
        return {path: path.stat().st_mtime_ns for path in self._copy.rglob("*.so") if path.is_file()}

    def _of_the_operator(self, libraries: list[Path]) -> list[Path]:
        """Returns the libraries that hold the operator, and those that they link to.

        The kernels may be in a library of their own, in which the operator's name does not occur.
        """
        found = [path for path in libraries if self._holds_the_operator(path)]
        waiting = list(found)
        while waiting:
            content = waiting.pop(0).read_bytes()
            linked = [path for path in libraries if path not in found and _links_to(content, path)]
            found += linked
            waiting += linked
        return found

    def _holds_the_operator(self, library: Path) -> bool:
        content = library.read_bytes() if library.is_file() else b""
        return any(name.encode() in content for name in self._operator.torch_names)


def _links_to(content: bytes, library: Path) -> bool:
    """Tells whether a library with this content has the other's name among its strings."""
    return os.fsencode(library.name) + b"\0" in content


def _keep(products: list[Path], folder: Path) -> tuple[Path, ...]:
    """Copies the libraries out of the build's way, and returns them in an order in which they can be loaded."""
    folder.mkdir()
    # Of several copies, the one that was made last is the one that the project installs.
    for path in sorted(products, key=lambda path: path.stat().st_mtime_ns):
        shutil.copyfile(path, folder / path.name)
    kept = sorted(folder.iterdir())

    def dependencies(library: Path) -> int:
        content = library.read_bytes()
        return sum(_links_to(content, other) for other in kept if other != library)

    return tuple(sorted(kept, key=dependencies))
