"""How strongly the evidence points at each line of the sources."""

from dataclasses import dataclass

from .finding import Location

# The distance of a line that no wrong value, offset or length depends on.
UNRELATED = 60


@dataclass(frozen=True, order=True)
class LineScore:
    """One line's distance from the evidence. The most suspect line sorts first.

    A step at which the run was seen to go wrong has 0, and the distance grows along the data flow that leads to it.
    """

    distance: int
    location: Location
