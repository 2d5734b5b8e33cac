"""What the client of `stress` and the worker say to each other."""

from dataclasses import dataclass, field
from pathlib import Path

from ...core.case import Case
from ...core.input_option import GivenInput
from ...core.messages import Message
from ...core.sample import Answer, Guess, Sample
from .jobs import Job

# The worker writes one of these to its stage file as it goes, so that its death can be put down to the operator or
# to the reference.
STAGE_FILE = "stage"
ON_DEVICE, ELSEWHERE = b"d", b"r"


@dataclass(frozen=True)
class OfProject:
    """Opens a conversation about an operator of a project. It is answered with an example for each case."""

    job: Job  # for its libraries and its context
    cases: tuple[Case, ...]


@dataclass(frozen=True)
class OfFunction:
    """Opens a conversation about a torch function. It is answered with the examples that were found."""

    name: str  # dotted
    device: str
    home: Path  # modules are looked for here too
    imports: tuple[str, ...] = ()
    inputs: tuple[GivenInput, ...] = ()
    attributes: dict[str, str] = field(default_factory=dict)


@dataclass(frozen=True)
class NoExamples:
    """What comes in place of the examples if the operator cannot be stressed."""

    reason: Message


@dataclass(frozen=True)
class RunSample:
    """A request that is answered with an `Answer`."""

    sample: Sample
    seconds: float  # after which the call counts as hanging
    detail: bool = False  # trace it, and follow its wrong elements back


@dataclass(frozen=True)
class TryGuesses:
    """A request that is answered with the first guess that gives the device's result, or None."""

    sample: Sample
    seconds: float
    guesses: tuple[Guess, ...]


@dataclass(frozen=True)
class WriteCode:
    """A request that is answered with the `CaseCode` of a reproducer in `folder`, or None."""

    sample: Sample
    seconds: float
    answer: Answer
    folder: Path
