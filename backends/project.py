"""Finds the operators of a torch-extension project: `csrc/ops/<op>` or `csrc/<op>`, with op_host and op_kernel."""

import difflib
import os
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from ..core.errors import NotChecked
from ..core.operator import Operator, Unit
from ..instrument.program import launches_in
from ..instrument.syntax import SourceFile, parse
from .cmake import CMakeProject

_SOURCE_SUFFIXES = (".cpp", ".cc", ".cxx")
_LAYOUT = "csrc/ops/<op>/ or csrc/<op>/ with op_host/ and op_kernel/ inside"


def _operator_folders(root: Path) -> list[Path]:
    kernels = [folder for depth in range(1, 5) for folder in root.glob(f"csrc/{'*/' * depth}op_kernel")]
    return sorted(folder.parent for folder in kernels if (folder.parent / "op_host").is_dir())


def find_root(given: Path | None) -> Path:
    start = (given or Path.cwd()).resolve()
    if not start.is_dir():
        raise NotChecked(f"{given} is not a folder. Give the project's root to --project.")
    for folder in (start, *start.parents):
        if _operator_folders(folder):
            return folder
    raise NotChecked(f"No operator project at or above {start}: expected {_LAYOUT}. Give its root to --project.")


def _sources_in(folder: Path, recursive: bool = True) -> list[Path]:
    return sorted(path for path in folder.glob("**/*" if recursive else "*") if path.suffix in _SOURCE_SUFFIXES)


@dataclass(frozen=True)
class _Binding:
    """An `m.impl` or `m.def`: a torch operator's name and the C++ names that its implementation mentions."""

    name: str
    mentions: frozenset[str]
    file: Path


class Project:
    def __init__(self, root: Path, soc: str) -> None:
        self.root = root
        self._cmake = CMakeProject(root, soc)
        self._folders = _operator_folders(root)

    def operator(self, name: str) -> Operator:
        # An operator's folder usually bears its name, which saves reading the others.
        nearby = [found for folder in self._folders if folder.name == name for found in self._operators_in(folder)]
        matches = nearby if len(nearby) == 1 else [o for o in self.operators if name in (o.name, *o.aliases)]
        exact = [operator for operator in matches if operator.name == name] or matches
        if len(exact) == 1:
            return exact[0]
        names = [operator.name for operator in self.operators]
        known = {alias: operator.name for operator in self.operators for alias in (*operator.aliases, operator.name)}
        near = [o.name for o in exact or nearby] or [known[match] for match in difflib.get_close_matches(name, known)]
        if near:
            raise NotChecked(f"No single operator is named {name!r}. Did you mean {' or '.join(dict.fromkeys(near))}?")
        raise NotChecked(f"No operator is named {name!r}. This project has: {', '.join(names) or 'none'}.")

    @cached_property
    def operators(self) -> list[Operator]:
        return [operator for folder in self._folders for operator in self._operators_in(folder)]

    def _operators_in(self, folder: Path) -> list[Operator]:
        """One per host file that launches a kernel. The folder's other host files serve them all."""
        hosts = _sources_in(folder / "op_host")
        launching = [path for path in hosts if any(launches_in(self._parse(path).root))]
        helpers = [path for path in hosts if path not in launching]
        if len(launching) <= 1:
            return [self._describe(folder.name, folder, hosts)] if hosts else []
        return [self._describe(path.stem, folder, [path, *self._helpers_for(path, helpers)]) for path in launching]

    def _helpers_for(self, host: Path, helpers: list[Path]) -> list[Path]:
        called = {call.name for call in self._parse(host).root.calls()}
        return [helper for helper in helpers if called & self._functions_in(helper)]

    def _describe(self, name: str, folder: Path, hosts: list[Path]) -> Operator:
        functions = {function for host in hosts for function in self._functions_in(host)}
        bindings = [binding for binding in self._bindings if binding.mentions & functions or binding.file in hosts]
        torch_names = tuple(dict.fromkeys(binding.name for binding in bindings))
        declaring = {binding.file for binding in self._bindings if binding.name in torch_names}
        return Operator(
            name=name,
            project=self.root,
            folder=self._relative(folder),
            aliases=tuple(dict.fromkeys((*torch_names, hosts[0].stem))),
            torch_names=torch_names,
            kernels=tuple(self._unit(path, folder) for path in self._kernel_files(folder)),
            hosts=tuple(self._unit(path, folder) for path in hosts),
            registrations=tuple(self._unit(path, None) for path in sorted(declaring - set(hosts))),
            libraries=tuple(f"lib{target}.so" for target in self._cmake.targets),
        )

    def _kernel_files(self, folder: Path) -> list[Path]:
        present = _sources_in(folder / "op_kernel")
        return [path for path in present if self._cmake.flags_for(path).sources] or present

    @cached_property
    def _bindings(self) -> list[_Binding]:
        found = []
        places = [self.root / "csrc", self.root / "csrc" / "ops", *self._folders]
        files = [path for place in places for path in _sources_in(place, recursive=False)]
        files += [path for folder in self._folders for path in _sources_in(folder / "op_host")]
        for path in files:
            if b"TORCH_LIBRARY" not in path.read_bytes():
                continue
            for call in self._parse(path).root.calls():
                strings = call.arguments[0].find("string_literal") if call.arguments else []
                if call.name in ("impl", "def") and call.receiver and strings:
                    name = strings[0].text.strip('"').partition("(")[0].partition(".")[0].rpartition("::")[2].strip()
                    mentions = {node.text for argument in call.arguments[1:] for node in argument.find("identifier")}
                    found.append(_Binding(name, frozenset(mentions), path))
        return found

    def _functions_in(self, path: Path) -> set[str]:
        return {node["declarator"].name for node in self._parse(path).root.find("function_definition")}

    def _unit(self, path: Path, folder: Path | None) -> Unit:
        flags = self._cmake.flags_for(path)
        customary = [self.root / "csrc" / "utils", self.root / "csrc", self.root / "include"]
        customary += [folder / "op_host", folder / "op_kernel"] if folder else []
        inside = [d for d in (*flags.include_dirs, *customary) if d.is_dir() and self.root in (d, *d.parents)]
        return Unit(
            self._relative(path),
            tuple(dict.fromkeys(map(self._relative, inside))),
            tuple(flags.defines),
            auto_sync="--cce-auto-sync=off" not in flags.options,
        )

    def _parse(self, path: Path) -> SourceFile:
        return parse(self._relative(path), path.read_bytes())

    def _relative(self, path: Path) -> str:
        return os.path.relpath(path, self.root)
