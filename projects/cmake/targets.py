"""The commands that describe targets, and the flags that they come to for each source."""

import os
import shlex
from collections import defaultdict
from dataclasses import dataclass, field
from pathlib import Path

from ..names import is_same_name

_KEYWORDS = {"STATIC", "SHARED", "MODULE", "OBJECT", "SYSTEM", "BEFORE", "AFTER", "EXCLUDE_FROM_ALL", "IMPORTED"}
_VISIBILITIES = ("PRIVATE", "PUBLIC", "INTERFACE")
# Where several targets have a source, the device's build of it goes before a test's.
_DECLARATIONS = ("ascendc_library", "ascendc_fatbin_library", "add_library", "pybind11_add_module", "add_executable")
# By the end of a command's name, or by a property's: the list of `Flags` that it adds to.
_FIELDS = {
    "include_directories": "include_dirs",
    "compile_definitions": "defines",
    "compile_options": "options",
    "definitions": "options",
    "compile_flags": "options",
    "sources": "sources",
    "link_libraries": "links",
}


@dataclass
class Flags:
    """What CMake collects for a target, a folder or a source."""

    sources: list[Path] = field(default_factory=list)
    include_dirs: list[Path] = field(default_factory=list)
    defines: list[str] = field(default_factory=list)
    options: list[str] = field(default_factory=list)
    links: list[str] = field(default_factory=list)

    def __add__(self, other: "Flags") -> "Flags":
        return Flags(
            sources=self.sources + other.sources,
            include_dirs=self.include_dirs + other.include_dirs,
            defines=self.defines + other.defines,
            options=self.options + other.options,
            links=self.links + other.links,
        )

    def add(self, field_name: str, values: list[str], folder: Path, in_front: bool = False) -> None:
        """Adds to the list of this name. Paths are relative to `folder`, and only they can be put in front."""
        held = getattr(self, field_name)
        if field_name in ("sources", "include_dirs"):
            position = 0 if in_front else len(held)
            held[position:position] = [Path(os.path.normpath(folder / value)) for value in values]
        elif field_name == "defines":
            held += [value.removeprefix("-D") for value in values]
        else:
            held += [word for value in values for word in _words(value)]


@dataclass
class CMakeTarget:
    """A library or a program."""

    declaration: str  # the command that made it
    folder: Path
    own: Flags = field(default_factory=Flags)
    passed_on: Flags = field(default_factory=Flags)  # to the targets that link it


@dataclass
class FolderFlags:
    """What a folder's CMakeLists.txt gives to its targets and its subfolders."""

    flags: Flags = field(default_factory=Flags)  # for all its targets, also those declared earlier
    later_options: list[str] = field(default_factory=list)  # only for those declared from here on
    compiler_flags: list[str] = field(default_factory=list)  # CMAKE_CXX_FLAGS, as its file left them


@dataclass(frozen=True)
class _KernelOptions:
    """What the toolkit's command gives to the kernel of one registered operator, or to all under a folder."""

    operator: str  # or ALL
    folder: Path
    options: list[str]

    def apply_to(self, source: Path) -> bool:
        is_named = is_same_name(self.operator, "ALL") or is_same_name(self.operator, source.stem)
        return is_named and source.parent.name == "op_kernel" and self.folder in source.parents


class Targets:
    """All targets of a project, as far as its files have been run."""

    def __init__(self, soc: str) -> None:
        self.by_name: dict[str, CMakeTarget] = {}
        self.folders: dict[Path, FolderFlags] = defaultdict(FolderFlags)
        self._soc = soc.lower()
        self._by_source: dict[Path, Flags] = defaultdict(Flags)
        self._kernel_options: list[_KernelOptions] = []

    def enter(self, folder: Path, parent: Path) -> None:
        """Starts a subfolder with a copy of its parent's flags."""
        outer = self.folders[parent]
        self.folders[folder] = FolderFlags(outer.flags + Flags(), list(outer.later_options))

    def describe(self, command: str, words: list[str], folder: Path) -> None:
        """Runs such a command, and passes over any other. `folder` is the current source folder."""
        here = self.folders[folder]
        prefix, _, rest = command.partition("_")
        match [command, *words]:
            case ["add_library", name, "ALIAS", other] if other in self.by_name:
                self.by_name[name] = self.by_name[other]
            case [_, name, *values] if command in _DECLARATIONS:
                self.by_name[name] = CMakeTarget(command, folder, Flags(options=list(here.later_options)))
                self._add_to_target(name, "sources", values, folder)
            case [_, name, *values] if prefix in ("target", "ascendc") and rest in _FIELDS:
                self._add_to_target(name, _FIELDS[rest], values, folder)
            case ["include_directories", *values]:
                paths = [value for value in values if value not in _KEYWORDS]
                if "BEFORE" in values:  # each goes before the one before it
                    here.flags.add("include_dirs", paths[::-1], folder, in_front=True)
                else:
                    here.flags.add("include_dirs", paths, folder)
            case ["add_compile_definitions", *values]:
                here.flags.add("defines", values, folder)
            case ["add_definitions", *values]:
                here.flags.add("options", [word for value in values for word in value.split()], folder)
            case ["remove_definitions", *values]:
                here.flags.options = [option for option in here.flags.options if option not in values]
                here.flags.defines = [define for define in here.flags.defines if f"-D{define}" not in values]
            case ["add_compile_options", *values]:
                here.later_options += [word for value in values for word in _words(value)]
            case ["set_target_properties" | "set_source_files_properties", *_] if "PROPERTIES" in words:
                at = words.index("PROPERTIES")
                for name, value in zip(words[at + 1 :: 2], words[at + 2 :: 2], strict=False):
                    self._set_property("target" in command, words[:at], [name, *value.split(";")], folder)
            case ["set_property", "TARGET" | "SOURCE" as scope, *_] if "PROPERTY" in words[:-1]:
                at = words.index("PROPERTY")
                self._set_property(scope == "TARGET", words[1:at], words[at + 1 :], folder)
            case ["add_ops_compile_options" | "npu_op_kernel_options", *_] if "OPTIONS" in words:
                starts_with_name = prefix != "npu" and words[0] != "OP_NAME"
                self._add_to_operator(words if starts_with_name else words[1:], folder)

    def flags_for(self, source: Path) -> Flags:
        """Returns a source's flags. One in no target has those of the nearest folder above it."""
        holders = (target for target in self.by_name.values() if source in target.own.sources)
        target = min(holders, key=lambda target: _DECLARATIONS.index(target.declaration), default=None)
        if target:
            folder, own = self.folders[target.folder], target.own + self._inherited(target)
        else:
            folder = next((self.folders[above] for above in source.parents if above in self.folders), FolderFlags())
            own = Flags(options=folder.later_options)
        flags = Flags(options=folder.compiler_flags) + folder.flags + own + self._by_source.get(source, Flags())
        for entry in self._kernel_options:
            if entry.apply_to(source):
                flags.options += entry.options
        for option in flags.options:
            if option.startswith("-D"):
                flags.defines.append(option[2:])
            elif option.startswith("-U"):
                flags.defines = [define for define in flags.defines if define.partition("=")[0] != option[2:]]
            elif option.startswith("-I"):
                flags.add("include_dirs", [option[2:]], target.folder if target else source.parent)
        return flags

    def _inherited(self, target: CMakeTarget) -> Flags:
        """Returns what the targets that this one links pass on to it, at any depth."""
        flags, names = Flags(), list(target.own.links)
        for name in names:  # which grows meanwhile
            if linked := self.by_name.get(name):
                flags += linked.passed_on
                names += [other for other in linked.passed_on.links if other not in names]
        return flags

    def _add_to_target(self, name: str, field_name: str, values: list[str], folder: Path) -> None:
        """Adds values by their visibility. A target that was not seen is one that the toolkit's commands have made."""
        target = self.by_name.setdefault(name, CMakeTarget("add_library", folder))
        groups: dict[str, list[str]] = defaultdict(list)
        visibility = "PUBLIC" if field_name == "links" else "PRIVATE"
        for value in values:
            if value in _VISIBILITIES:
                visibility = value
            elif value not in _KEYWORDS:
                groups[visibility].append(value)
        for visibility, group in groups.items():
            if visibility != "INTERFACE":
                target.own.add(field_name, group, folder, in_front="BEFORE" in values)
            if visibility != "PRIVATE":
                target.passed_on.add(field_name, group, folder, in_front="BEFORE" in values)

    def _set_property(self, of_targets: bool, owners: list[str], words: list[str], folder: Path) -> None:
        """Sets a property of targets or of sources. `words` are its name and its values."""
        name, *values = words
        if name not in ("COMPILE_DEFINITIONS", "COMPILE_OPTIONS", "COMPILE_FLAGS", "INCLUDE_DIRECTORIES"):
            return
        field_name = _FIELDS[name.lower()]
        for owner in owners:
            if of_targets and owner not in self.by_name:
                continue
            flags = self.by_name[owner].own if of_targets else self._by_source[Path(os.path.normpath(folder / owner))]
            if name == "COMPILE_FLAGS":
                values = " ".join(values).split()
            elif "APPEND" not in owners:
                getattr(flags, field_name).clear()
            flags.add(field_name, values, folder)

    def _add_to_operator(self, words: list[str], folder: Path) -> None:
        """Runs the toolkit's command for a registered kernel: its name or ALL, any COMPUTE_UNIT, and OPTIONS."""
        groups: dict[str, list[str]] = {"COMPUTE_UNIT": [], "OPTIONS": []}
        group: list[str] = []  # words before the first keyword are dropped
        for word in words[1:]:
            if word in groups:
                group = groups[word]
            else:
                group.append(word)
        chips = tuple(chip.lower() for chip in groups["COMPUTE_UNIT"])
        if not chips or self._soc.startswith(chips):
            place = folder.parent if folder.name in ("op_host", "op_kernel") else folder
            self._kernel_options.append(_KernelOptions(words[0], place, groups["OPTIONS"]))


def _words(option: str) -> list[str]:
    return shlex.split(option.removeprefix("SHELL:")) if option.startswith("SHELL:") else [option]
