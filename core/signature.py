"""The marks of an error's signature: what the wrong output looks like, and what makes it go away."""

from enum import Enum

from .messages import Message, say


class Mark(str, Enum):
    """One feature of a failure. Its value is what the JSON lists under `signature`."""

    meaning: Message

    ALL_ZERO = "all-zero", say("the output is all zero")
    NEVER_WRITTEN = "never-written", say("wrong elements were never written")
    NON_FINITE = "non-finite", say("the kernel wrote NaN or Inf")
    SLIGHTLY_OFF = "slightly-off", say("the values are only slightly off")
    HALF_ONLY = "half-only", say("it passes when computed in float32")
    FLOAT32_PASSES = "float32-passes", say("float32 inputs pass")
    TILE_PERIODIC = "tile-periodic", say("the errors recur, starting on tile boundaries")
    CONSTANT_PASSES = "constant-passes", say("constant input passes")
    TAIL_ONLY = "tail-only", say("only tails are wrong")
    COPY_ROUNDS_DOWN = "copy-rounds-down", say("a DataCopy drops part of a block")
    RUNS_DIFFER = "runs-differ", say("runs differ")
    CORES_OVERLAP = "cores-overlap", say("cores write the same elements")
    ONE_CORE_PASSES = "one-core-passes", say("it passes on one core")
    SMALL_PASSES = "small-passes", say("small shapes pass")
    WRONG_TERMS = "wrong-terms", say("a sum along K has too few terms, or too many")
    HANDOVER_RACE = "handover-race", say("a cube core and a vector core race")
    STRIDED_INPUT = "strided-input", say("an input is not contiguous")

    def __new__(cls, value: str, meaning: Message) -> "Mark":
        mark = str.__new__(cls, value)
        mark._value_, mark.meaning = value, meaning
        return mark

    def __str__(self) -> str:
        return self.value
