"""`verify --all` and `debug --all`."""

from dataclasses import dataclass, field

from ...core.errors import NotChecked
from ...core.messages import say
from ..batch.run import Parallelism, run_all
from ..report.batch import Batch
from .debug.command import DebugOptions
from .request import RequestContext, TargetRequest


@dataclass(frozen=True)
class VerifyAllRequest(TargetRequest[Batch]):
    """Verifies every operator of the project."""

    parallelism: Parallelism = field(default_factory=Parallelism)

    def perform(self, context: RequestContext) -> Batch:
        return run_all("verify", self.target, [], self.parallelism, context.progress)


@dataclass(frozen=True)
class DebugAllRequest(TargetRequest[Batch]):
    """Debugs every operator of the project."""

    options: DebugOptions = field(default_factory=DebugOptions)
    parallelism: Parallelism = field(default_factory=Parallelism)

    def perform(self, context: RequestContext) -> Batch:
        if self.options.apply and self.parallelism.ray:
            raise NotChecked(say("--ray works on copies. Leave out --apply; the patches are saved in the project."))
        return run_all("debug", self.target, self.options.words(), self.parallelism, context.progress)
