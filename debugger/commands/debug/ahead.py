"""Work that a later phase will need, begun on a spare core. Each phase gets the same result without it."""

import contextlib
from collections.abc import Callable

from ....core.evidence import Evidence
from ....core.operator import Sources
from ....core.trial import Backend
from ....instrument.cpp.program import Program
from ....instrument.cpp.syntax import MisreadSource
from ....instrument.rewrite.watches import with_watches
from ....phases.localization.localize import probed_sources
from ....phases.review.review import rule_modules
from ....phases.review.subject import ReviewSubject
from ....projects.sources import read_sources
from ...target.lookup import review_subject


class WorkAhead:
    """What has been begun for the rounds on one backend."""

    def __init__(self, backend: Backend) -> None:
        self._backend = backend
        self._review: tuple[Sources, Callable[[], ReviewSubject]] | None = None

    def start_review(self, sources: Sources) -> Callable[[], ReviewSubject]:
        """Begins the review's dry runs of these sources, unless they have been begun. Returns how to await them."""
        if self._review is None or self._review[0] != sources:
            self._review = sources, self._backend.start(lambda: self._followed_subject(sources))
        return self._review[1]

    def subject_of(self, sources: Sources) -> ReviewSubject:
        """Returns what the review reads of these sources."""
        return self.start_review(sources)()

    def start_watches(self, program: Program) -> None:
        """Begins the build in which the wrong values are followed."""
        self._backend.start(lambda: self._backend.build(with_watches(program).sources))

    def start_probes(self, program: Program, evidence: Evidence) -> None:
        """Begins the build with probes."""

        def build() -> None:
            if sources := probed_sources(program, evidence):
                self._backend.build(sources)

        self._backend.start(build)

    def _followed_subject(self, sources: Sources) -> ReviewSubject:
        backend = self._backend
        with_headers = {**read_sources(backend.operator, True), **sources}
        subject = review_subject(backend.operator, with_headers, backend.chip, backend.cores)
        rule_modules()
        with contextlib.suppress(MisreadSource, RecursionError):  # each rule meets these again, and says so
            _ = subject.is_followed
        return subject
