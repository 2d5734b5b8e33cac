"""Finds a header that the project has, in a folder that its build files were not seen to name.

Large libraries make their include paths with the toolkit's own scripts, and copy each operator's kernel files side by
side before they compile them. So `../other_op/shared.h` may mean `other_op/op_kernel/shared.h`.
"""

from collections import defaultdict
from functools import cached_property
from pathlib import Path

from ....core.chips import Architecture
from ....projects.folders import has_host_and_kernel, is_for_another_chip, walk

_SIDES = ("op_host", "op_kernel")
# These hold mock-ups of the toolkit's headers.
_MOCK_FOLDERS = frozenset({"test", "tests", "ut", "stub", "stubs", "examples"})


class HeaderSearch:
    """Searches one project."""

    def __init__(self, project: Path, architecture: Architecture) -> None:
        self._project = project
        self._architecture = architecture

    @cached_property
    def _by_name(self) -> dict[str, list[Path]]:
        found = defaultdict(list)
        for folder, names in walk(self._project):
            for name in names:
                found[name].append((folder / name).relative_to(self._project))
        return found

    def find(self, included: str, unit: str) -> str | None:
        """Returns the file that this unit means by that name, unless there is none or several are as likely."""
        wanted = tuple(part for part in Path(included).parts if part not in ("..", "aclnnop", "level2"))
        if not wanted:
            return None
        candidates = [path for path in self._by_name.get(wanted[-1], []) if _ends_with(path, wanted)]
        candidates = [path for path in candidates if not _may_be_a_mock(path, Path(unit))]
        if len(wanted) == 1 and len(candidates) > 1:  # another operator's `common.h` is not this one's
            candidates = [path for path in candidates if not self._is_of_another_operator(path, Path(unit))]
        ranks = {path: _rank(path, Path(unit), self._architecture) for path in candidates}
        best = [path for path, rank in ranks.items() if rank == max(ranks.values())]
        if len({(self._project / path).read_bytes() for path in best}) != 1:
            return None
        return str(best[0])

    def _is_of_another_operator(self, path: Path, unit: Path) -> bool:
        home = next((folder for folder in path.parents if has_host_and_kernel(self._project / folder)), None)
        return home is not None and home not in unit.parents and "common" not in home.name


def _may_be_a_mock(path: Path, unit: Path) -> bool:
    """What the examples share is no mock-up to one of them."""
    is_example = "examples" in unit.parts and _MOCK_FOLDERS.intersection(path.parts) <= {"examples"}
    return not (is_example and "common" in path.parts) and not _MOCK_FOLDERS.isdisjoint(path.parent.parts)


def _ends_with(path: Path, wanted: tuple[str, ...]) -> bool:
    without_sides = tuple(part for part in path.parts if part not in _SIDES)
    return wanted in (path.parts[-len(wanted) :], without_sides[-len(wanted) :])


def _rank(path: Path, unit: Path, architecture: Architecture) -> tuple[bool, bool, int, int]:
    """Prefers a file for this chip, then one on the unit's side, then the nearest, and then the least deep."""
    is_on_other_side = any(side in path.parts and side not in unit.parts for side in _SIDES)
    shared_folders = len(set(path.parents) & set(unit.parents))
    return not is_for_another_chip(path, architecture), not is_on_other_side, shared_folders, -len(path.parts)
