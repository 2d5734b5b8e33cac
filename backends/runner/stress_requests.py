"""What the client and the worker say to each other."""

from dataclasses import dataclass, field
from pathlib import Path

from ...core.case import Case
from ...core.input_option import GivenInput
from ...core.sample import Answer, Guess, Sample
from .jobs import Job

# Written to a file as the worker goes, so that its death can be put down to the one or the other.
ON_DEVICE, ELSEWHERE = b"d", b"r"


@dataclass(frozen=True)
class OfProject:
    job: Job  # for its libraries and its context
    cases: tuple[Case, ...]


@dataclass(frozen=True)
class OfFunction:
    name: str  # dotted
    device: str
    home: Path  # modules are looked for here too
    imports: tuple[str, ...] = ()
    inputs: tuple[GivenInput, ...] = ()
    attributes: dict[str, str] = field(default_factory=dict)


@dataclass(frozen=True)
class Run:
    sample: Sample
    seconds: float  # after which the call counts as hanging
    detail: bool = False  # trace it, and follow its wrong elements back


@dataclass(frozen=True)
class Explain:
    """Answered with the first guess that gives the device's result, or None."""

    sample: Sample
    seconds: float
    guesses: tuple[Guess, ...]


@dataclass(frozen=True)
class Write:
    """Answered with a CaseCode, or None."""

    sample: Sample
    seconds: float
    answer: Answer
    folder: Path
