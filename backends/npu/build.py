"""Builds any version of the sources with the project's own script, in a copy, and keeps the libraries of each."""

import os
import re
import shutil
from pathlib import Path

from ...core.errors import BuildError, NotChecked
from ...core.operator import Operator, Sources
from ..runner.cache import digest
from ..runner.scratch import copy_project
from ..runner.workspace import Workspace

_SCRIPT = "build.sh"
# pip's own installs are sent to the scratch folder. These cannot be.
_INSTALLS = re.compile(r"^[^#\n]*(pip3? +uninstall|setup\.py +(install|develop)\b)", re.MULTILINE)
_ERROR = re.compile(r"^.*\b(error|Error|ERROR)\b.*$", re.MULTILINE)
_SHOWN_LINES = 4
_BREAKAGE = b"#error this build is meant to fail\n"


def build_command(project: Path, given: str | None) -> str:
    remedy = "Give a command that only builds, in the current folder, with --build-cmd."
    if given:
        return given
    if not (project / _SCRIPT).is_file():
        raise NotChecked(f"{project} has no {_SCRIPT}. {remedy}")
    if found := _INSTALLS.search((project / _SCRIPT).read_text(errors="replace")):
        raise NotChecked(f"{_SCRIPT} runs `{found[1]}`, which would change your installed package. {remedy}")
    return f"bash {_SCRIPT}"


class DeviceBuilder:
    def __init__(self, workspace: Workspace, operator: Operator, command: str) -> None:
        self._workspace, self._operator, self._command = workspace, operator, command
        self._tree = workspace.scratch / "build" / operator.project.name
        self._tree.parent.mkdir()
        copy_project(operator.project, self._tree, "keep", for_building=True)
        self._built: dict[str, tuple[Path, ...]] = {}
        # What a build makes is removed before the next, so that one which does nothing cannot pass for fresh.
        self._products = [path for path in self._tree.rglob("*.so") if self._holds_the_operator(path)]

    def build(self, sources: Sources) -> tuple[Path, ...]:
        """The libraries that hold the operator, each after those that it needs."""
        key = digest(sorted(sources.items()))
        if key not in self._built:
            with self._workspace.progress.activity(f"Building for the device ({self._command})"):
                self._built[key] = self._keep(self._run(sources), self._workspace.scratch / f"libraries-{key}")
                if len(self._built) == 1:
                    self._require_kernels_to_be_compiled(sources)
        return self._built[key]

    def _require_kernels_to_be_compiled(self, sources: Sources) -> None:
        """A build that still succeeds with broken kernels takes them from elsewhere, and would ignore every edit."""
        broken = {unit.path: _BREAKAGE + sources[unit.path] for unit in self._operator.kernels}
        try:
            self._run({**sources, **broken})
        except NotChecked:
            return
        raise NotChecked(
            f"`{self._command}` succeeds even when {', '.join(broken)} cannot compile, so the device would run a "
            "kernel that was built earlier. Give a command that builds the kernels afresh, with --build-cmd."
        )

    def _run(self, sources: Sources) -> list[Path]:
        for name, data in sources.items():
            if (self._tree / name).read_bytes() != data:
                (self._tree / name).write_bytes(data)
        for path in self._products:
            path.unlink(missing_ok=True)
        earlier = {path: path.stat().st_mtime_ns for path in self._tree.rglob("*.so") if path.is_file()}
        site = str(self._workspace.scratch / "site")
        paths = os.pathsep.join(filter(None, [os.environ.get("PYTHONPATH"), site]))
        environment = {**os.environ, "PIP_TARGET": site, "PYTHONPATH": paths, "PWD": str(self._tree)}
        status, output, errors = self._workspace.children.run(
            ["bash", "-c", self._command], cwd=self._tree, env=environment
        )
        self._products = self._products_since(earlier)
        if status:
            log = (output + errors).replace(f"{self._tree}/", "")
            lines = [m[0] for m in _ERROR.finditer(log)][:_SHOWN_LINES] or log.splitlines()[-_SHOWN_LINES:]
            shown = "".join(f"\n    {line.strip()[:300]}" for line in lines)
            raise BuildError(f"`{self._command}` failed with status {status}, in a copy of the project:{shown}", log)
        if not self._products:
            raise NotChecked(
                f"`{self._command}` made no library that holds {self._operator.name} in the copy of the project "
                "where it ran. It must build in its current folder; choose another command with --build-cmd."
            )
        return self._products

    def _products_since(self, earlier: dict[Path, int]) -> list[Path]:
        """The kernels may be in a library of their own, which the operator's names and which lacks its name."""
        made = [p for p in self._tree.rglob("*.so") if p.is_file() and earlier.get(p) != p.stat().st_mtime_ns]
        products = [path for path in made if self._holds_the_operator(path)]
        for product in products:  # which grows meanwhile
            content = product.read_bytes()
            products += [path for path in made if path not in products and os.fsencode(f"{path.name}\0") in content]
        return products

    def _holds_the_operator(self, path: Path) -> bool:
        content = path.read_bytes() if path.is_file() else b""
        return any(name.encode() in content for name in self._operator.torch_names)

    def _keep(self, products: list[Path], folder: Path) -> tuple[Path, ...]:
        """Of several copies, the one that was made last is the one that the project installs."""
        folder.mkdir()
        for path in sorted(products, key=lambda path: path.stat().st_mtime_ns):
            shutil.copyfile(path, folder / path.name)
        contents = {path: path.read_bytes() for path in sorted(folder.iterdir())}
        needs = {
            path: sum(f"{o.name}\0".encode() in data for o in contents if o != path) for path, data in contents.items()
        }
        return tuple(sorted(contents, key=needs.__getitem__))
