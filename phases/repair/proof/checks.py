"""The result of one check of a patch: what was checked, how it came out, and why."""

from dataclasses import dataclass
from enum import Enum, IntEnum

from ....core.messages import NOTHING, Message


class CheckStatus(IntEnum):
    """How a check came out. They are ordered from the worst to the best."""

    FAILED = 0
    NOT_CHECKED = 1
    PASSED = 2


class Criterion(Enum):
    """Something that must hold of a verified patch. Its value is the check's `name` in the JSON, and never changes."""

    FAILING_CASE = "failing case"
    FULL_TEST = "full test"
    REMAINING_ERROR = "remaining error"
    FRESH_INPUTS = "fresh inputs"
    NEARBY_SHAPES = "nearby shapes"
    OTHER_VALUES = "other values"
    OTHER_SCALARS = "other scalars"
    OTHER_OUTPUTS = "other outputs"
    INPUTS_REACH_OUTPUT = "inputs reach the output"
    DEVICE_COMPILER = "device compiler"
    OTHER_OPERATORS = "other operators"
    NO_EVASION = "no evasion"

    def passed(self, detail: Message) -> "Check":
        return Check(self, CheckStatus.PASSED, detail)

    def failed(self, detail: Message) -> "Check":
        return Check(self, CheckStatus.FAILED, detail)

    def not_checked(self, reason: Message) -> "Check":
        return Check(self, CheckStatus.NOT_CHECKED, reason)


@dataclass(frozen=True)
class Check:
    """One row of a proof. It is made by its criterion, as in `Criterion.FULL_TEST.failed(detail)`."""

    criterion: Criterion
    status: CheckStatus
    detail: Message
    # The patch only changes a count that was not the fault, so any other value of that count would fail too.
    is_free_count: bool = False
    failing_as_before: Message = NOTHING  # the inputs that fail with and without the patch, and do not count against it

    @property
    def name(self) -> str:
        return self.criterion.value

    @property
    def passed(self) -> bool | None:
        """Returns the status as the JSON has it, where None means that the check could not be made."""
        if self.status is CheckStatus.NOT_CHECKED:
            return None
        return self.status is CheckStatus.PASSED

    @property
    def failed(self) -> bool:
        return self.status is CheckStatus.FAILED
