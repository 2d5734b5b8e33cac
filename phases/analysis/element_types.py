"""Finds the tensors that a kernel reads or writes as another type than they have. A launch passes only addresses."""

from ...core.finding import Finding, Related
from ...core.kinds.arithmetic import TYPE_MISMATCH
from ...core.messages import say
from ...core.trace import Site
from ...core.trial import Outcome
from ...instrument.ascendc import api, cube
from ...instrument.cpp.program import Program
from ...instrument.cpp.syntax import Call

_REALS = ("float16", "bfloat16", "float32")
# Integers of another width may stand in for each other on purpose, but only these are often confused.
_INTEGERS = ("int32", "int64")
# One site of a Matmul object reads and writes tensors of different types.
_OF_SEVERAL_TYPES = cube.OBJECT_METHODS


def mistyped_tensors(program: Program, outcome: Outcome) -> list[Finding]:
    """Returns a finding for each, where its GlobalTensor is set up. It is an error if either type is float32."""
    findings = {}
    for launch in outcome.launches:
        accessed_as = {use.site: use.dtype for use in launch.instructions if use.api not in _OF_SEVERAL_TYPES}
        for site, allocation in dict.fromkeys((one.site, one.allocation) for one in launch.transfers or ()):
            name, given = outcome.tensors_at.get(allocation, ("", ""))
            taken = accessed_as.get(site, given)
            is_confused = given != taken and any(given in family and taken in family for family in (_REALS, _INTEGERS))
            if not is_confused or site.location is None or name in findings:
                continue
            message = say(
                "`{name}` is {given}, and the kernel takes it for {taken}.", name=name, given=given, taken=taken
            )
            severity = "error" if "float32" in (given, taken) else "warning"
            set_up = _set_up_for(program, site)
            related = (Related(site.location, say("it is accessed here")),) if set_up else ()
            place = set_up.node.location if set_up else site.location
            findings[name] = Finding(TYPE_MISMATCH, severity, place, message, related=related)
    return list(findings.values())


def _set_up_for(program: Program, site: Site) -> Call | None:
    """Returns the SetGlobalBuffer of the tensor that is accessed at this site."""
    access = program.call_at(site.location, *api.COPIES, *api.SCALAR)
    operands = [access.receiver, *access.arguments[:2]] if access else []
    tensors = [program.base_of(node) for node in operands if node and program.category_of(node) == "global"]
    set_ups = (call for call in program.kernel_calls if call.name == "SetGlobalBuffer")
    return next((call for call in set_ups if call.receiver and program.base_of(call.receiver) in tensors), None)
