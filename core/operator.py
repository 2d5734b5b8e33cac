"""An operator as its project describes it, and a snapshot of its sources.

A layout (see projects/layouts) states its answers here as traits: how the kernels are entered, how the operator is
called, and what its default test is. Other code asks those traits, and never learns which layout gave them.
"""

from collections.abc import Mapping
from dataclasses import KW_ONLY, dataclass
from enum import Enum, auto
from pathlib import Path
from typing import Protocol

from .chips import DEFAULT_CHIP
from .messages import Message

# File contents by path relative to the project. A patch or an experiment is another such mapping.
Sources = Mapping[str, bytes]
# Ranges of bytes, each from its start to just after its end.
Spans = tuple[tuple[int, int], ...]
# The name of the torch operator that stands for one run of a standalone program.
PROGRAM = "run_program"
# The same for one run of a scene's orchestration.
SCENE = "run_scene"


class KernelEntry(Enum):
    """How host code gets into a kernel."""

    # Through a stub that the build generates for the kernel's name: EXEC_KERNEL_CMD or ACLRT_LAUNCH_KERNEL.
    BY_NAME = auto()
    # With `<<<...>>>`, from a host function that may stand in the kernel's own file. Stubs may be used as well.
    DIRECT = auto()
    # The operator framework launches it, as its OpDef and its tiling function say.
    OP_DEF = auto()
    # An orchestration submits tasks, which name the kernel of each core by a number.
    TASK = auto()


class Caller(Enum):
    """What calls the operator."""

    PYTHON = auto()
    PROGRAM = auto()  # a `main` of its own, or an orchestration


@dataclass(frozen=True)
class VirtualFile:
    """Code that stands inside a real file. Its lines follow each other as they do there, so `line` maps them all."""

    start: int  # in bytes of the real file
    end: int
    line: int  # of the real file, on which it starts
    code: bytes  # as a compiler must get it


class Container(Protocol):
    """Finds the virtual files in any version of the real file that holds them.

    `Sources` has only the real file, so edits, patches and findings need no translation. A container is immutable,
    and its `repr` is part of cache keys.
    """

    def file(self, data: bytes, name: str) -> VirtualFile:
        """Returns the virtual file of the unit that has this `virtual_name`."""
        ...

    def header(self, data: bytes, name: str, included: str) -> VirtualFile | None:
        """Returns the virtual file that an `#include` of that unit stands for, if there is one."""
        ...

    def sides(self, data: bytes) -> tuple[Spans, Spans]:
        """Returns where the host code lies, and where the kernel code does."""
        ...


@dataclass(frozen=True)
class Unit:
    """One translation unit, with the flags that the project's build gives it."""

    path: str
    include_dirs: tuple[str, ...] = ()
    defines: tuple[str, ...] = ()
    auto_sync: bool = True
    device_arch: str = ""  # such as dav-3510 or dav-c220-vec, if the build names one
    # These two are set if the unit is a virtual file inside `path`.
    container: Container | None = None
    virtual_name: str = ""
    # Placeholders that the project's build replaces in this file's text, each with what it puts there.
    substitutions: tuple[tuple[str, str], ...] = ()
    ending: str = ""  # code of ours that is compiled after the file's own

    def code_in(self, data: bytes) -> bytes:
        """Returns the unit's own code, given the content of `path`."""
        if self.container is None:
            return data
        return self.container.file(data, self.virtual_name).code


@dataclass(frozen=True)
class ExtraHeaders:
    """What -I and --include add to every unit, as paths relative to the project."""

    folders: tuple[str, ...] = ()
    first: tuple[str, ...] = ()

    def is_library(self, path: str) -> bool:
        """Tells whether the file has come from outside the project through these. Findings name no line in it."""
        return path.startswith("../") and (path in self.first or path.startswith(self.folders))


@dataclass(frozen=True)
class Scripts:
    """The default test of a standalone program. A script is its path in the project, and then its arguments."""

    generate: tuple[str, ...]
    arguments: tuple[str, ...]  # the program's own
    verify: tuple[str, ...]
    more_checks: tuple[tuple[str, ...], ...] = ()  # of the same run, as for its other outputs
    later: tuple["Scripts", ...] = ()  # further runs, with other data or arguments
    is_gtest: bool = False  # the program holds GoogleTest cases, which check themselves


@dataclass(frozen=True)
class SceneTest:
    """The default test of a scene: the cases of a `SceneTestCase`."""

    file: str
    name: str  # of the class
    platform: str  # simpler's name for the chip
    repository: str  # the folder with simpler's own code


@dataclass(frozen=True)
class ModelTest:
    """The default test that compares `ModelNew` with `Model`, and where those classes are looked for."""

    reference_stem: str = ""  # of the file with `Model` in a folder of references; by default, the operator's folder
    # If false, the Python files beside the operator are other operators'. Only a model.py there is read.
    searches_folder: bool = True
    model_new: str | None = None  # the file with `ModelNew`, where the folder is not searched


@dataclass(frozen=True)
class TaskTest:
    """The default test of an answer to a benchmark's task: two models, and a table of cases. All are paths."""

    models: str
    inputs: str  # the module that makes a case's inputs, and may have a check of its own
    cases: str
    settings: str | None  # the benchmark's, with its default tolerance


@dataclass(frozen=True)
class GoldenTest:
    """The default test of an operator in the style of the vendor's libraries."""

    plugins: tuple[str, ...]  # the file with the golden function, and any that adjust its inputs
    tables: tuple[str, ...]
    are_tables_borrowed: bool  # they were written for another chip, and this one need not take all their cases
    examples: tuple[Unit, ...]
    interfaces: tuple[Unit, ...]  # the hand-written aclnn functions that the examples call


@dataclass(frozen=True)
class Operator:
    """One operator of a project: its names, its translation units and its traits."""

    name: str
    project: Path
    folder: str
    aliases: tuple[str, ...]
    torch_names: tuple[str, ...]  # as in torch.ops.<namespace>.<name>
    kernels: tuple[Unit, ...]
    hosts: tuple[Unit, ...]
    registrations: tuple[Unit, ...]
    _: KW_ONLY
    libraries: tuple[str, ...] = ()  # file names of the project's own device builds
    definitions: tuple[str, ...] = ()  # the name of its OpDef, if it has one, and then any others in its files
    module: str = ""  # what Python imports a pybind11 binding as
    extra_headers: ExtraHeaders = ExtraHeaders()
    examples: tuple[Unit, ...] = ()  # programs that call it through aclnn, if its test is to run them
    interfaces: tuple[Unit, ...] = ()  # the hand-written aclnn functions that those or its binding call
    notes: tuple[Message, ...] = ()  # on what was passed over in reading its project

    entry: KernelEntry = KernelEntry.BY_NAME
    caller: Caller = Caller.PYTHON
    default_test: ModelTest | Scripts | SceneTest | TaskTest | GoldenTest = ModelTest()
    host_needs_torch: bool = False  # all its host code does, whether or not a header of torch is seen in it
    header_patterns: tuple[str, ...] = ()  # headers in its folder that are its own, even if no unit includes them
    trusts_test_names: bool = False  # a test in its folder may count even if it is not seen to call the operator
    soc: str = DEFAULT_CHIP  # the chip for which its project was read
    is_only_for_950: bool = False  # by its OpDef, where the project was read for another chip
    gives_way: bool = False  # to another operator of its name, since it is for another chip or only a skeleton

    @property
    def is_program(self) -> bool:
        """Whether it is called by running a program of its own, and not from Python."""
        return self.caller is Caller.PROGRAM

    @property
    def has_op_def(self) -> bool:
        """Whether its kernel is entered through an OpDef and a tiling function. A device runs the installed one."""
        return self.entry is KernelEntry.OP_DEF

    @property
    def has_embedded_sources(self) -> bool:
        """Whether its sources are virtual files inside another file, which is then its `place`."""
        return any(unit.container for unit in self.kernels)

    @property
    def place(self) -> str:
        """The path by which a user can name it: its folder, or the one file that holds all its sources."""
        return next((unit.path for unit in self.kernels if unit.container), self.folder)

    @property
    def units(self) -> tuple[Unit, ...]:
        return self.kernels + self.hosts + self.registrations

    def container_of(self, path: str) -> Container | None:
        """Returns the reader of this file's virtual files, if it has any."""
        return next((unit.container for unit in self.kernels if unit.path == path), None)

    def owns(self, path: str) -> bool:
        """Tells whether the file is this operator's alone. Headers outside its folder are other operators' too."""
        if path.startswith(self.folder + "/"):
            return True
        if self.folder == "." and not path.startswith("../"):
            return True
        return any(path == unit.path for unit in (*self.kernels, *self.hosts))

    def path_of(self, name: str) -> str:
        """Returns the path in the project of a file or folder inside the operator's folder."""
        return name if self.folder == "." else f"{self.folder}/{name}"


def is_of_a_library(path: str) -> bool:
    """Tells whether the file is one of PTO's or atvoss's own, whose calls stand for single instructions."""
    return any(f"/{name}/" in f"/{path}" for name in ("include/pto", "op_common/atvoss"))
