"""A session performs requests on a project. Every front, the command line included, goes through one."""

import contextlib
import threading
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

from ..backends.runner.worker_process import StandingProcess
from ..core.errors import NotChecked, ReasonKind
from ..core.language import ENGLISH, worded_in
from ..core.messages import say
from ..core.progress import Progress
from .cancellation import CancellableProgress, Cancellation, Cancelled
from .commands.request import Answer, CommandRequest, RequestContext, TargetRequest
from .commands.suggestions import steps_without_a_verdict
from .report.errors import error_report
from .report.model import Report
from .target.warm_worker import WarmWorker


class Session:
    """Performs requests, and turns every error into a report that is not checked.

        with Session(project) as session:
            report = session.run(VerifyRequest(Target("softplus")))

    It remembers nothing of the project: operators, sources and tests are read anew for each request. What it keeps
    is the emulator's worker, which spares a later request the import of torch. A front that makes only one request
    passes `keep_warm=False`, and then has nothing to close.
    """

    def __init__(
        self, project: Path | None = None, *, keep_warm: bool = True, started: StandingProcess | None = None
    ) -> None:
        """Opens a session. Without a project, each request names its own or finds it from the current folder.

        `started` is a worker that the front has started ahead of its first request. The session keeps it warm.
        """
        self.project = project
        self._warm = WarmWorker(started) if keep_warm or started else None
        self._warm_in_use = threading.Lock()

    def run(
        self,
        request: CommandRequest[Answer],
        progress: Progress | None = None,
        cancellation: Cancellation | None = None,
    ) -> Answer | Report:
        """Returns the request's answer or, if there is none, a report that says why. Only Ctrl-C is raised."""
        watched = CancellableProgress(progress or Progress(), cancellation or Cancellation())
        if isinstance(request, TargetRequest) and request.target.project is None:
            request = replace(request, target=replace(request.target, project=self.project))
        with self._warm_worker() as warm, worded_in(ENGLISH):
            context = RequestContext(watched, warm)
            try:
                watched.raise_if_cancelled()
                return request.perform(context)
            except NotChecked as error:
                context.report.give_up(error)
                if isinstance(request, TargetRequest):
                    context.report.next_steps = steps_without_a_verdict(context.report, request.target)
                return context.report
            except Cancelled:
                return Report(
                    context.report.operator, reason=say("The request was cancelled."), reason_kind=ReasonKind.CANCELLED
                )
            except Exception as error:
                # The report was left at a point that nobody planned for, so nothing in it can be trusted.
                return error_report(error)

    def close(self) -> None:
        """Ends the warm worker, once the request that has it is done. Later requests start their own."""
        with self._warm_in_use:
            if self._warm:
                self._warm.close()
            self._warm = None

    def __enter__(self) -> "Session":
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    @contextlib.contextmanager
    def _warm_worker(self) -> Iterator[WarmWorker | None]:
        """Gives the warm worker to one request at a time. Any that runs beside it starts its own."""
        if not self._warm_in_use.acquire(blocking=False):
            yield None
            return
        try:
            yield self._warm
        finally:
            self._warm_in_use.release()
