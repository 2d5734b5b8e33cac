"""What the command and its worker say to each other. Both ends are this package, over private pipes and files."""

import math
import pickle
import struct
import time
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, BinaryIO, Literal

from ...core.case import Case, InputChange, Shape
from ...core.tolerance import Tolerance
from ...core.trial import Conditions, TestRun, Trial
from ...projects.discovery import Selection, TestFile
from .rulings import Rulings

# The modules that do the jobs which all backends have.
RUN_TESTS = ".testing.suite"
RUN_TRIALS = ".replay.trials"
WRITE_CASE = ".replay.case_code"
RESIZE_CASE = ".replay.resized_case"
SETUP_VARIABLE = "ASCEND_PRECISION_SETUP"  # read by the stand-in torch_npu
# How the engine and the stand-ins begin the message of an exception that is our gap.
GAP_MARKERS = ("not built for the emulator: ", "cannot launch: ", "GetWorkspaceSize not in libopapi.so")
# A launch that makes progress may take this many times the limit for one core, as in the engine's watchdog.h.
LAUNCH_LIMIT_FACTOR = 20
# One call of the operator, host code included, may take this many times the limit for one core.
CALL_LIMIT_FACTOR = 30
TALLY = struct.Struct("II")  # how many tests have ended, and how many there are


@dataclass(frozen=True)
class Judging:
    """What the user adds to the tests' own checks."""

    reference: str | None = None  # FILE.py:FUNCTION
    tolerance: Tolerance | Literal["standard"] | None = None
    captures: bool = False  # write each saved case for another machine too
    most_elements: float = math.inf  # of one call's inputs


@dataclass(frozen=True)
class OnDevice:
    """The settings of jobs that run on a real card."""

    repeats: int  # how often a passing trial is run
    is_marked: bool  # the host code says when it launches
    as_installed: bool  # the user's own package runs, and no build of ours


@dataclass(frozen=True)
class JobContext:
    """What all the jobs of one operator have in common."""

    project: Path  # the scratch copy
    source_files: frozenset[str]
    torch_names: tuple[str, ...]  # of the operator
    replaced_libraries: tuple[str, ...]  # the project's own builds, for which ours stand in
    selection: Selection
    reference: str | None  # as in `Judging`, as are `tolerance`, `captures` and `most_elements`
    seconds: float  # the limit for one core
    origin: Path  # the user's own tree
    tolerance: Tolerance | Literal["standard"] | None = None  # applied besides the test's own
    script: str | None = None  # the operator's debug script, whose reference stands in for one that is lacking
    device: OnDevice | None = None  # None: the emulator
    captures: bool = False
    most_elements: float = math.inf
    is_program: bool = False  # as `Operator.is_program`
    may_use_cube_cores: bool = False
    example_count: int = 0  # the last so many of a job's libraries are programs that call the operator
    # Modules that an earlier run could not import. With any, placeholders stand for what needs them.
    absent_modules: frozenset[str] = frozenset()
    lender: Path | None = None  # a saved case whose reference may stand in too
    rulings: Rulings = field(default_factory=dict)
    started: float = field(default_factory=time.time)  # a file that is newer may be a test's own


@dataclass(frozen=True)
class Job:
    """The work of one process that the worker forks. It writes its answers to `results`, and prints to `output`."""

    context: JobContext
    libraries: tuple[Path, ...]  # the kernels first
    folder: Path  # for its results, its output and its saved cases
    device_class: str  # the backend's `Device`, as "module:class"
    module: str = ""  # the one whose `run` does the job; a relative name is below the worker's package
    run: TestRun | None = None  # for RUN_TESTS
    files: tuple[TestFile, ...] = ()  # those of that run which are this job's
    case: Path | None = None  # for RUN_TRIALS, WRITE_CASE and RESIZE_CASE
    trials: tuple[Trial, ...] = ()
    describe: tuple[InputChange, Path] | None = None  # for WRITE_CASE: the inputs, and the folder that the code is for
    resize: tuple[Case, Shape] | None = None  # for RESIZE_CASE
    ticket: str = ""  # with which it asks for the kernels that are built on demand
    is_experiment: bool = True  # anything but the user's own tests, as they are, on the user's own sources

    @property
    def is_emulated(self) -> bool:
        return self.context.device is None

    @property
    def results(self) -> Path:
        return self.folder / "results"

    @property
    def tally(self) -> Path:
        """The file with a `TALLY` of its tests, once pytest has collected them."""
        return self.folder / "tally"

    @property
    def output(self) -> Path:
        return self.folder / "output"


@dataclass(frozen=True)
class Conversation:
    """A job that answers requests, on the worker's own pipes, until it gets None."""

    module: str  # with a `converse`
    subject: Any
    folder: Path
    is_emulated: bool

    @property
    def output(self) -> Path:
        return self.folder / "output"


@dataclass(frozen=True)
class Ended:
    """What comes in place of an answer when a conversation's process has ended."""

    status: int


@dataclass(frozen=True)
class Started:
    """The notice before a test, so that a crash can be put down to it."""

    test: str
    call: Case | None = None  # the one that is about to be made


@dataclass(frozen=True)
class Finished:
    """The notice after the last test, since a test may end the process with any status."""


def call_limit(conditions: Conditions, core_seconds: float) -> float:
    """Returns the seconds that one call may take, where a core may otherwise take so many."""
    return conditions.call_seconds or CALL_LIMIT_FACTOR * (conditions.seconds or core_seconds)


def send(stream: BinaryIO, message: object) -> None:
    """Writes one message at once, so that it outlives a crash of the writer."""
    stream.write(pickle.dumps(message))
    stream.flush()


def receive_all(path: Path) -> Iterator[Any]:
    """Yields the messages that were written whole before the writer ended."""
    if not path.exists():
        return
    with path.open("rb") as stream:
        while True:
            try:
                yield pickle.load(stream)
            except (EOFError, pickle.UnpicklingError):
                return
