"""The run as a whole: crashes, what a chip or the emulator lacks, and failures with no known cause."""

from ..messages import Template
from .kind import Harm, HazardKind, Kind

CRASH = Kind(
    "crash",
    "The kernel or the process crashes",
    error_when=(
        "A signal; `Trap`; a UB address followed as a pointer without `__ubuf__`; an integer division by zero "
        "whose result matters"
    ),
    warning_when="Such a division whose result changes no output",
)
SIGNAL = HazardKind(
    "crash", CRASH, Template("The kernel crashed here ({signal}). Check the raw pointers and indices on this line.")
)
DIVISION_BY_ZERO = HazardKind(
    "division-by-zero",
    CRASH,
    Template("The kernel divides an integer by zero here, and the result is undefined."),
    can_spoil=True,
)
TRAP = HazardKind("trap", CRASH, Template("The kernel called Trap, or an assertion failed."))
PLAIN_POINTER = HazardKind(
    "plain-pointer",
    CRASH,
    Template(
        "This follows a tensor's UB address that was cast to a pointer without __ubuf__. The address is an "
        "offset in UB and means nothing elsewhere, so the device faults. Cast it to a __ubuf__ pointer, or "
        "use GetValue and SetValue."
    ),
)

NOT_ON_DEVICE = Kind(
    "not-on-device",
    "The chip or its compiler lacks what the kernel uses",
    error_when=(
        "A mode or size that the chip lacks, passed at run time; too little scratch for a high-level call; more "
        "buffers than a `TPipe` or pool holds"
    ),
)
REFUSED = HazardKind("refused", NOT_ON_DEVICE, Template("{chip} has no {what}."))

UNSUPPORTED = Kind("unsupported", "The emulator lacks what the kernel uses, or is too slow for it")
NOT_EMULATED = HazardKind("unsupported", UNSUPPORTED, Template("The emulator does not have {what}."), harm=Harm.GAP)
TOO_SLOW = HazardKind(
    "too-slow", UNSUPPORTED, Template("The launch would take {seconds:.0f} s or more on the emulator."), harm=Harm.GAP
)
STALLED = HazardKind(
    "stalled",
    UNSUPPORTED,
    Template("The kernel was still running here after {seconds:g} s on one core, in a long loop or an endless one."),
    harm=Harm.GAP,
)

COMPILE_ERROR = Kind("compile-error", "The code does not compile, and the operator is not checked")

DEVICE_FAULT = Kind("device-fault", "A real device reports a fault")
DEVICE_EXCEPTION = HazardKind("device-fault", DEVICE_FAULT)

DEVICE_ONLY = Kind("device-only", "A captured case fails on the device and passes on the emulator")

PROBE_LEFT = Kind("probe-left", "A probe is still in the kernel")

WRONG_OUTPUT = Kind("wrong-output", "An output is wrong, and the cause was not found")

TEST_FAILURE = Kind("test-failure", "A test fails, and the line at fault was not found")
