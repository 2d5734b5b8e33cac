"""What every command has in common: it is a request, which a session performs."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from contextlib import AbstractContextManager
from dataclasses import dataclass, field
from typing import ClassVar, Generic, TypeVar

from ...backends.runner.backend import WorkerBackend
from ...core.progress import Progress
from ..report.model import Report
from ..target.options import Target
from ..target.testing import open_backend, open_tested
from ..target.verdict import Verdict
from ..target.warm_worker import WarmWorker

Answer = TypeVar("Answer", covariant=True)


@dataclass(frozen=True)
class RequestContext:
    """What a session gives to one request."""

    progress: Progress
    warm: WarmWorker | None = None
    # It is filled in as the work goes on, so that what was learnt is kept if the rest cannot be checked.
    report: Report = field(default_factory=lambda: Report(None))

    def tested(self, target: Target, capturing: bool = False) -> AbstractContextManager[tuple[WorkerBackend, Verdict]]:
        """Builds the target's operator and runs its tests."""
        return open_tested(target, self.report, self.progress, capturing=capturing, warm=self.warm)

    def opened(self, target: Target) -> AbstractContextManager[tuple[WorkerBackend, Callable[[], Verdict]]]:
        """Does as `tested`, but leaves it to the caller to start the tests."""
        return open_backend(target, self.report, self.progress, warm=self.warm)


class CommandRequest(ABC, Generic[Answer]):
    """A command with its options. It reads no command line and prints nothing."""

    # If so, a failing operator is no failure of the command's.
    studies_a_failure: ClassVar[bool] = False

    @abstractmethod
    def perform(self, context: RequestContext) -> Answer:
        """Does the work. Raises NotChecked if it cannot be done."""


@dataclass(frozen=True)
class TargetRequest(CommandRequest[Answer]):
    """A command on a project. If the target names none, the session fills in its own."""

    target: Target
