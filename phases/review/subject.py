"""What the rules read: an operator's code, its documents, and dry runs of it."""

from collections.abc import Iterator
from functools import cached_property

from ...core.chips import Chip
from ...core.operator import Operator, Sources
from ...instrument.ascendc import api
from ...instrument.ascendc.units import Units
from ...instrument.cpp.program import Program
from ...instrument.dryrun.record import CoreRun, DryRun, Step
from ...instrument.dryrun.runner import DryRunner
from ...instrument.dryrun.values import Term
from .design import Design
from .formula.computed import Computed, computed_formulas
from .formula.expected import Expected, from_design, from_test
from .rule import Unchecked


class ReviewSubject:
    def __init__(
        self, operator: Operator, sources: Sources, documents: Sources, chip: Chip, cores: int | None = None
    ) -> None:
        """`documents` holds the design and the tests. `cores` is what a device reports, if not the chip's number."""
        self.operator, self.chip, self._documents = operator, chip, documents
        self.program = Program(operator, sources, with_shared_headers=True)
        self.units, self.dry_runner = Units(self.program), DryRunner(self.program, chip, cores or chip.vector_cores)
        self.design = next((Design(path, data) for path, data in documents.items() if path.endswith(".md")), None)

    @cached_property
    def copies(self) -> list[api.Copy]:
        return api.copies(self.program)

    @cached_property
    def vectors(self) -> list[api.VectorCall]:
        return api.vector_calls(self.program)

    @cached_property
    def _runs(self) -> list[DryRun]:
        return [run for run in self.dry_runner.runs if any(core.work for core in run.cores)]

    @property
    def is_followed(self) -> bool:
        """Whether some dry run got to the end of every core."""
        return any(run.is_whole for run in self._runs)

    def runs(self, whole: bool = False) -> list[DryRun]:
        """With `whole`, those that followed every core to its end."""
        found = [run for run in self._runs if run.is_whole or not whole]
        if not found:
            raise Unchecked(self.dry_runner.reason)
        return found

    def first_cores(self) -> Iterator[tuple[DryRun, CoreRun]]:
        """Most mistakes within a core show on the first or the last. Finding none proves nothing if none ended."""
        for run in self.runs():
            yield from ((run, core) for core in {id(c): c for c in (run.cores[0], run.cores[-1])}.values())
        if not any(core.finished for run in self.runs() for core in run.cores):
            raise Unchecked(self.dry_runner.reason)

    def steps(self) -> Iterator[tuple[DryRun, Step]]:
        return ((run, step) for run, core in self.first_cores() for step in core.work)

    @cached_property
    def computed(self) -> list[Computed]:
        return list(computed_formulas(self._runs))

    @cached_property
    def leaves(self) -> dict[str, Term]:
        """The host function's parameters, in order."""
        tensors = {tensor.name for run in self._runs[:1] for tensor in run.inputs}
        parameters = self.dry_runner.entry.parameters if self.dry_runner.entry else []
        names = [parameter["declarator"].name if "declarator" in parameter.fields else "" for parameter in parameters]
        return {name: Term("input" if name in tensors else "parameter", (name,)) for name in names}

    @cached_property
    def expected(self) -> list[Expected]:
        found = list(from_design(self.design, self.leaves)) if self.design else []
        for path, data in self._documents.items():
            found += from_test(path, data, self.operator.torch_names, self.leaves) if path.endswith(".py") else ()
        return found
