"""Finds the conversions that change a number in the failing case, by running it with a check around each."""

from ...core.case import Case
from ...core.errors import BuildError
from ...core.finding import Finding, Related
from ...core.kinds.tiling import NARROW_FIELD
from ...core.messages import say
from ...core.trace import Loss
from ...core.trial import Backend, Conditions, Schedule, Trial
from ...instrument.cpp.program import Program
from ...instrument.rewrite.conversions import Conversion, conversions_in, with_checks


def lossy_conversions(backend: Backend, program: Program, case: Case) -> list[Finding]:
    """Returns a warning for each, where the narrow type is written. Sources that the checks break have none."""
    conversions = conversions_in(program)
    if not conversions:
        return []
    try:
        (outcome,) = backend.replay(with_checks(program.sources, conversions), case, [Trial(Conditions(Schedule()))])
    except BuildError:
        return []
    losses = [loss for launch in outcome.launches for loss in launch.losses]
    # The kernel works on what the host has converted, so a loss on the host comes first.
    losses.sort(key=lambda loss: not program.is_host(conversions[loss.conversion].value))
    findings = {}
    for loss in losses:
        finding = _finding(conversions[loss.conversion], loss)
        findings.setdefault(finding.location, finding)
    return list(findings.values())


def _finding(conversion: Conversion, loss: Loss) -> Finding:
    value, given = conversion.value, int(loss.given) if loss.given == int(loss.given) else f"{loss.given:.6g}"
    values = {"value": value.code, "given": given, "kept": loss.kept}
    if conversion.field:
        message = say("`{value}` is {given}, and `{field}` keeps {kept} of it.", field=conversion.field.code, **values)
        return Finding(NARROW_FIELD, "warning", value.location, message)
    if conversion.variable is None:
        message = say(
            "`{value}` is {given}, and the cast to {type} keeps {kept} of it.", type=conversion.type, **values
        )
        return Finding(NARROW_FIELD, "warning", value.location, message)
    message = say(
        "`{name}` has the type {type}. It is given `{value}`, which is {given}, and keeps {kept} of it.",
        name=conversion.variable.name,
        type=conversion.type,
        **values,
    )
    declared = conversion.variable.declarator.location
    related = () if declared == value.location else (Related(value.location, say("it gets that value here")),)
    return Finding(NARROW_FIELD, "warning", declared, message, related=related)
