"""The commands that describe targets, and the flags that they come to for each source."""

import os
import shlex
from collections import defaultdict
from dataclasses import dataclass, field
from pathlib import Path

_KEYWORDS = {"STATIC", "SHARED", "MODULE", "OBJECT", "SYSTEM", "BEFORE", "AFTER", "EXCLUDE_FROM_ALL", "IMPORTED"}
_VISIBILITIES = ("PRIVATE", "PUBLIC", "INTERFACE")
# Where several targets have a source, the device's build of it goes before a test's.
_DECLARATIONS = ("ascendc_library", "ascendc_fatbin_library", "add_library", "pybind11_add_module", "add_executable")
_KINDS = {"include_directories": "include_dirs", "compile_definitions": "defines", "compile_options": "options"}
_KINDS |= {"definitions": "options", "compile_flags": "options", "sources": "sources", "link_libraries": "links"}


@dataclass
class Flags:
    sources: list[Path] = field(default_factory=list)
    include_dirs: list[Path] = field(default_factory=list)
    defines: list[str] = field(default_factory=list)
    options: list[str] = field(default_factory=list)
    links: list[str] = field(default_factory=list)

    def __add__(self, other: "Flags") -> "Flags":
        return Flags(*(own + more for own, more in zip(vars(self).values(), vars(other).values(), strict=True)))

    def add(self, kind: str, values: list[str], folder: Path, in_front: bool = False) -> None:
        held = getattr(self, kind)
        at = 0 if in_front else len(held)
        if kind in ("sources", "include_dirs"):
            held[at:at] = [Path(os.path.normpath(folder / value)) for value in values]
        elif kind == "defines":
            held += [value.removeprefix("-D") for value in values]
        else:
            held += [word for value in values for word in _words(value)]


@dataclass
class Target:
    declaration: str  # the command that made it
    folder: Path
    own: Flags = field(default_factory=Flags)
    passed_on: Flags = field(default_factory=Flags)  # to the targets that link it


@dataclass
class Folder:
    flags: Flags = field(default_factory=Flags)  # for all its targets, also those declared earlier
    later_options: list[str] = field(default_factory=list)  # only for those declared from here on
    compiler_flags: list[str] = field(default_factory=list)  # CMAKE_CXX_FLAGS, as its file left them


class Targets:
    def __init__(self, soc: str) -> None:
        self.by_name: dict[str, Target] = {}
        self.folders: dict[Path, Folder] = defaultdict(Folder)
        self._soc = soc.lower()
        self._by_source: dict[Path, Flags] = defaultdict(Flags)
        self._by_operator: list[tuple[str, Path, list[str]]] = []

    def enter(self, folder: Path, parent: Path) -> None:
        outer = self.folders[parent]
        self.folders[folder] = Folder(outer.flags + Flags(), list(outer.later_options))

    def describe(self, command: str, words: list[str], folder: Path) -> None:
        """Does nothing for any other command. `folder` is the current source folder."""
        here = self.folders[folder]
        prefix, _, rest = command.partition("_")
        match [command, *words]:
            case ["add_library", name, "ALIAS", other] if other in self.by_name:
                self.by_name[name] = self.by_name[other]
            case [_, name, *values] if command in _DECLARATIONS:
                self.by_name[name] = Target(command, folder, Flags(options=list(here.later_options)))
                self._add_to_target(name, "sources", values, folder)
            case [_, name, *values] if prefix in ("target", "ascendc") and rest in _KINDS:
                self._add_to_target(name, _KINDS[rest], values, folder)
            case ["include_directories", *values]:
                paths = [value for value in values if value not in _KEYWORDS]
                here.flags.add("include_dirs", paths[::-1] if "BEFORE" in values else paths, folder, "BEFORE" in values)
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
                self._add_to_operator(words[1:] if prefix == "npu" or words[0] == "OP_NAME" else words, folder)

    def flags_for(self, source: Path) -> Flags:
        """A source in no target has the flags of the nearest folder above it."""
        holders = (target for target in self.by_name.values() if source in target.own.sources)
        target = min(holders, key=lambda target: _DECLARATIONS.index(target.declaration), default=None)
        if target:
            folder, own = self.folders[target.folder], target.own + self._inherited(target)
        else:
            folder = next((self.folders[above] for above in source.parents if above in self.folders), Folder())
            own = Flags(options=folder.later_options)
        flags = Flags(options=folder.compiler_flags) + folder.flags + own + self._by_source.get(source, Flags())
        for name, place, options in self._by_operator:
            if source.parent.name == "op_kernel" and name in ("all", _loosely(source.stem)) and place in source.parents:
                flags.options += options
        for option in flags.options:
            if option.startswith("-D"):
                flags.defines.append(option[2:])
            elif option.startswith("-U"):
                flags.defines = [define for define in flags.defines if define.partition("=")[0] != option[2:]]
            elif option.startswith("-I"):
                flags.add("include_dirs", [option[2:]], target.folder if target else source.parent)
        return flags

    def _inherited(self, target: Target) -> Flags:
        flags, names = Flags(), list(target.own.links)
        for name in names:  # which grows meanwhile
            if linked := self.by_name.get(name):
                flags += linked.passed_on
                names += [other for other in linked.passed_on.links if other not in names]
        return flags

    def _add_to_target(self, name: str, kind: str, values: list[str], folder: Path) -> None:
        """A target that was not seen is one that the toolkit's own commands have made."""
        target = self.by_name.setdefault(name, Target("add_library", folder))
        groups: dict[str, list[str]] = defaultdict(list)
        visibility = "PUBLIC" if kind == "links" else "PRIVATE"
        for value in values:
            if value in _VISIBILITIES:
                visibility = value
            elif value not in _KEYWORDS:
                groups[visibility].append(value)
        for visibility, group in groups.items():
            if visibility != "INTERFACE":
                target.own.add(kind, group, folder, "BEFORE" in values)
            if visibility != "PRIVATE":
                target.passed_on.add(kind, group, folder, "BEFORE" in values)

    def _set_property(self, of_targets: bool, owners: list[str], words: list[str], folder: Path) -> None:
        name, *values = words
        if name not in ("COMPILE_DEFINITIONS", "COMPILE_OPTIONS", "COMPILE_FLAGS", "INCLUDE_DIRECTORIES"):
            return
        kind = _KINDS[name.lower()]
        for owner in owners:
            if of_targets and owner not in self.by_name:
                continue
            flags = self.by_name[owner].own if of_targets else self._by_source[Path(os.path.normpath(folder / owner))]
            if name == "COMPILE_FLAGS":
                values = " ".join(values).split()
            elif "APPEND" not in owners:
                getattr(flags, kind).clear()
            flags.add(kind, values, folder)

    def _add_to_operator(self, words: list[str], folder: Path) -> None:
        """The toolkit's command for a registered kernel: its name or ALL, any COMPUTE_UNIT, and OPTIONS."""
        groups: dict[str, list[str]] = {"COMPUTE_UNIT": [], "OPTIONS": []}
        group = []
        for word in words[1:]:
            if word in groups:
                group = groups[word]
            else:
                group.append(word)
        chips = tuple(chip.lower() for chip in groups["COMPUTE_UNIT"])
        if not chips or self._soc.startswith(chips):
            place = folder.parent if folder.name in ("op_host", "op_kernel") else folder
            self._by_operator.append((_loosely(words[0]), place, groups["OPTIONS"]))


def _words(option: str) -> list[str]:
    return shlex.split(option[6:]) if option.startswith("SHELL:") else [option]


def _loosely(name: str) -> str:
    return name.lower().replace("_", "")
