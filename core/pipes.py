"""The pipes of a core, and the events that order one after another."""

from enum import Enum
from typing import NamedTuple


class Pipe(str, Enum):
    """A queue of instructions that runs beside the others. They are in the engine's order."""

    S = "S"
    V = "V"
    MTE2 = "MTE2"
    MTE3 = "MTE3"
    M = "M"
    MTE1 = "MTE1"
    FIX = "FIX"

    def __str__(self) -> str:
        return self.value

    @property
    def number(self) -> int:
        """Its number in the engine."""
        return list(Pipe).index(self)


# The pipes that a tile passes on a vector core, in that order. They run behind the scalar unit, which issues to them.
VECTOR_STAGES = (Pipe.MTE2, Pipe.V, Pipe.MTE3)
# Those that it passes on a cube core.
CUBE_STAGES = (Pipe.MTE2, Pipe.MTE1, Pipe.M, Pipe.FIX)
VECTOR_CORE_PIPES = (Pipe.S, Pipe.V, Pipe.MTE2, Pipe.MTE3)
# These move data from and to GM.
COPY_PIPES = (Pipe.MTE2, Pipe.MTE3)


class Event(NamedTuple):
    """Makes `target` wait for what `source` has been given so far. Within one pipe, a barrier does that."""

    source: Pipe
    target: Pipe

    def __str__(self) -> str:
        return f"{self.source}_{self.target}"

    @property
    def reverse(self) -> "Event":
        return Event(self.target, self.source)

    @staticmethod
    def named(name: str) -> "Event | None":
        """Reads a name of `HardEvent`, such as `MTE2_V`. Returns None for anything else."""
        source, _, target = name.partition("_")
        if source in Pipe.__members__ and target in Pipe.__members__:
            return Event(Pipe(source), Pipe(target))
        return None


# The event with which a queue hands a tensor on, by its position. The buffer comes back with the reverse.
QUEUE_EVENTS = {"VECIN": Event(Pipe.MTE2, Pipe.V), "VECOUT": Event(Pipe.V, Pipe.MTE3)}
