"""What a reader sees for the fixed values of the JSON, which are themselves never translated."""

from ...core.messages import Message, phrase, verbatim

_KEYS = (
    ("pass", "fail", "fixed"),
    ("passed", "failed", "skipped", "broken", "unsupported"),
    ("error", "warning", "note"),
    ("analysis", "review", "isolation", "probes", "repair"),
    ("passes", "still-fails", "not-applicable"),
    ("verified", "existing-tests-only", "partial", "none"),
    ("blockdim", "sync", "input", "shape", "dtype", "repeat", "tests"),
    ("failing case", "full test", "remaining error", "fresh inputs", "nearby shapes", "other values"),
    ("other scalars", "other outputs", "inputs reach the output", "device compiler", "other operators"),
    ("no evasion",),
    ("shapes", "values", "dtypes", "conventions", "stability"),
    ("compiler", "cache"),
)
WORDS = {key: key for keys in _KEYS for key in keys} | {"not-checked": "not checked"}


def word(key: str) -> Message:
    """Returns the words for a status, an outcome, a severity, or the name of a phase, an experiment or a check."""
    return phrase(WORDS[key]) if key in WORDS else verbatim(key)
