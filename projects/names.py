"""The spellings of one operator's name."""

import re


def snake_case(name: str) -> str:
    """Returns `AddRMSNorm` as `add_rms_norm`."""
    return re.sub(r"(?<=[a-z0-9])(?=[A-Z])|(?<=[A-Z])(?=[A-Z][a-z])", "_", name).lower()


def is_same_name(first: str, second: str) -> bool:
    """Compares names without their case and underscores. Tools disagree on where those go in names such as Conv3D."""
    return first.lower().replace("_", "") == second.lower().replace("_", "")
