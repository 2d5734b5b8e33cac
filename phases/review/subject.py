"""What the rules read: an operator's code, its documents, and dry runs of it."""

from collections.abc import Iterator
from functools import cached_property

from ...core.chips import Chip
from ...core.messages import say
from ...core.operator import Operator, Sources
from ...instrument.ascendc import api
from ...instrument.ascendc.units import UnitInference
from ...instrument.cpp.program import Program
from ...instrument.dryrun.definitions import name_of_parameter
from ...instrument.dryrun.runner import DryRunner
from ...instrument.dryrun.values import Term
from .design import Design
from .formula.computed import ComputedFormula, computed_formulas
from .formula.stated import StatedFormula, from_design, from_test
from .runs.dry import DryRunView
from .runs.view import Unchecked


class ReviewSubject:
    """One version of an operator. Everything that is derived from it is worked out once, when a rule first asks."""

    def __init__(
        self, operator: Operator, sources: Sources, documents: Sources, chip: Chip, cores: int | None = None
    ) -> None:
        """Reads the operator for a review.

        `documents` holds the design and the tests. `cores` is what a device reports, if not the chip's number.
        """
        self.operator, self.chip, self._documents = operator, chip, documents
        self.program = Program(operator, sources, with_shared_headers=True)
        self.units = UnitInference(self.program)
        self.design = next((Design(path, data) for path, data in documents.items() if path.endswith(".md")), None)
        self._cores = cores or chip.vector_cores

    @cached_property
    def copies(self) -> list[api.Copy]:
        return api.copies(self.program)

    @cached_property
    def vectors(self) -> list[api.VectorCall]:
        return api.vector_calls(self.program)

    @property
    def has_reductions(self) -> bool:
        return any(vector.call.name in api.REDUCTIONS for vector in self.vectors)

    @cached_property
    def dry_runner(self) -> DryRunner:
        return DryRunner(self.program, self.chip, self._cores)

    @cached_property
    def _dry_runs(self) -> list[DryRunView]:
        runs = [run for run in self.dry_runner.runs if any(core.work for core in run.cores)]
        return [DryRunView(run, self.dry_runner) for run in runs]

    @property
    def is_followed(self) -> bool:
        """Whether some dry run got to the end of every core."""
        return any(view.run.is_whole for view in self._dry_runs)

    def started_dry_runs(self) -> list[DryRunView]:
        """Returns the dry runs in which some core did some work. There is at least one, or the rule is unchecked."""
        if not self._dry_runs:
            raise Unchecked(self.dry_runner.reason)
        return self._dry_runs

    def dry_runs(self) -> Iterator[DryRunView]:
        """Yields the same runs. If no core ended, to find nothing in them proves nothing, and the rule is unchecked."""
        yield from self.started_dry_runs()
        if not any(core.finished for view in self._dry_runs for core in view.run.cores):
            raise Unchecked(self.dry_runner.reason)

    def whole_dry_runs(self) -> list[DryRunView]:
        """Returns the dry runs that followed every core to its end. There is at least one, or the rule is unchecked."""
        if not self.is_followed:
            raise Unchecked(self.dry_runner.reason)
        return [view for view in self._dry_runs if view.run.is_whole]

    @cached_property
    def computed(self) -> list[ComputedFormula]:
        """What the kernel computes, for each type for which a dry run shows that."""
        return list(computed_formulas([view.run for view in self._dry_runs]))

    def require_formula(self) -> None:
        """Leaves the rule unchecked unless `computed` has a formula."""
        self.started_dry_runs()
        if not self.computed:
            raise Unchecked(say("the output is not a plain function of each element or row"))

    @cached_property
    def leaves(self) -> dict[str, Term]:
        """The host function's parameters, in order."""
        entry = self.dry_runner.entry
        if entry is None or not self._dry_runs:
            return {}
        tensors = {tensor.name for tensor in self._dry_runs[0].run.inputs}
        names = map(name_of_parameter, entry.parameters)
        return {name: Term("input" if name in tensors else "parameter", (name,)) for name in names}

    @cached_property
    def stated(self) -> list[StatedFormula]:
        """What the design and the tests say that it computes."""
        found = list(from_design(self.design, self.leaves)) if self.design else []
        for path, data in self._documents.items():
            if path.endswith(".py"):
                found += from_test(path, data, self.operator.torch_names, self.leaves)
        return found
