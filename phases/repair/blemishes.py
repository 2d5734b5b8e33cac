"""Tells an edit that mends a fault from one that only covers it up.

Many edits make a case pass: give all the work to one core, let every core compute too much, or
change a length that was right. The real repair is the one that leaves the rest of the run as it was.
"""

from ...core.trial import Outcome

# Harmless in themselves, but no sign of a good repair even if the faulty run had them too.
_SLOPPY = frozenset({"core-race", "gm-write-in-padding", "short-copy", "ub-over-capacity"})
_FEW_CORES = 3


def blemishes(repaired: Outcome, faulty: Outcome) -> int | None:
    """How many things a passing edit disturbs. None if it merely retreats to one core, which is never a repair."""
    known = {hazard.kind for hazard in faulty.hazards}
    count = len({hazard.kind for hazard in repaired.hazards} - (known - _SLOPPY))
    if faulty.ub_excess or any(hazard.fatal for hazard in faulty.hazards):
        return count  # the layout has to change, or the run was cut short and is no yardstick
    before, after = (max((launch.storing_cores for launch in run.launches), default=0) for run in (faulty, repaired))
    if after == 1 and before > _FEW_CORES:
        return None
    layouts = [[(b.slots, b.bytes) for launch in run.launches for b in launch.buffers] for run in (faulty, repaired)]
    return count + (after < 0.8 * before) + (layouts[0] != layouts[1] and "ub-overrun" not in known)
