"""Words a misread factor of a matrix product, at the call that reads it or the loop that steps along K."""

from ...core.derivation import ProductMistake
from ...core.finding import Finding, Location, Related
from ...core.kinds.cube import CUBE_ACCUMULATE, OPERAND_LAYOUT
from ...core.kinds.tiling import GM_OFFSET
from ...core.messages import Template, say
from ...instrument.ascendc import cube
from ...instrument.cpp.flow import as_passed, loops_around
from .tracing import Trace

# For each mistake of layout: its words, and the field of a copy into L1 that makes it.
_OF_LAYOUT = {
    "transposed": (Template("This reads `{tensor}` transposed, with its rows for its columns."), ""),
    "nd-as-nz": (Template("This reads `{tensor}` as NZ, in fractals, but it is in plain rows (ND)."), ""),
    "nz-as-nd": (Template("This reads `{tensor}` as plain rows (ND), but it is in fractals (NZ)."), ""),
    "pitch": (
        Template("This takes the rows of `{tensor}` to be {amount} elements apart, and they are {wanted} apart."),
        "srcDValue",
    ),
    "stuck": (
        Template("This reads k = {first} to {last} of `{tensor}` again in place of a later step: it does not move on."),
        "",
    ),
}
_AT_OTHER_OFFSET = Template(
    "For element {element} of the output this gives `{tensor}` from element {amount} on, and the reference uses it "
    "from {wanted}."
)
_ALONG_K = {
    "lost": Template("The sum for element {element} lacks {amount} of its {depth} terms, first k = {first} to {last}."),
    "tail": Template("The sum for element {element} lacks its tail, k = {first} to {last}."),
    "doubled": Template("The sum for element {element} takes k = {first} to {last} more than once."),
    "overrun": Template("The sum for element {element} goes on for {amount} terms past its {depth}."),
    "not-cleared": Template(
        "The sum for element {element} has {amount} terms of other elements besides its own {depth}: it is not cleared."
    ),
}


def product_findings(trace: Trace, mistake: ProductMistake) -> list[Finding]:
    """Returns the lines that could have made the mistake, the likeliest first."""
    load = trace.derivation.kernel[mistake.load]
    first, last = mistake.along
    values = vars(mistake) | {"first": first, "last": last, "element": trace.derivation.element}
    place = trace.location_of(load)
    frames = load.site.frames if load.site else ()
    if place is None:
        return []
    if mistake.kind == "offset":
        # A copy's offset can be followed further, by the values.
        given = cube.given_to_object(trace.program, mistake.parameter)
        return [Finding(GM_OFFSET, "error", given.node.location, _AT_OTHER_OFFSET(**values))] if given else []
    if mistake.kind in _OF_LAYOUT:
        wording, field = _OF_LAYOUT[mistake.kind]
        places, kind = _readers(trace, mistake, frames or (place,), field), OPERAND_LAYOUT
    else:
        wording, kind = _ALONG_K[mistake.kind], CUBE_ACCUMULATE
        places = _deciding_depth(trace, frames) or [place]
    likeliest, *others = dict.fromkeys(places)
    related = () if likeliest == place else (Related(place, say("the factor is read here")),)
    message = wording(**values)
    return [
        Finding(kind, "error", likeliest, message, related=related),
        *(Finding(kind, "warning", one, message) for one in others),
    ]


def _readers(trace: Trace, mistake: ProductMistake, frames: tuple[Location, ...], field: str) -> list[Location]:
    """Returns where a Matmul object is given the tensor, or else the copy, after the line that sets its field."""
    if given := cube.given_to_object(trace.program, mistake.parameter):
        return [given.node.location]
    place = frames[0]
    call = trace.program.call_at(place, "DataCopy", *cube.LOADS)
    parameters = cube.parameters_of(trace.program, call) if call else None
    value = parameters.value_of(field) if parameters and field else None
    return [as_passed(trace.program, value, frames).location, place] if value else [place]


def _deciding_depth(trace: Trace, frames: tuple[Location, ...]) -> list[Location]:
    """Returns where a Matmul object is told its extent, or else the innermost loop around an Mmad and its `k`."""
    program = trace.program
    if program.call_at(frames[0] if frames else None, *cube.OBJECT_METHODS):
        return [call.node.location for call in cube.methods_in(program, *cube.OBJECT_EXTENTS)]
    for step in trace.derivation.kernel:
        if step.api not in cube.PRODUCTS or step.site is None:
            continue
        around = loops_around(program, step.site.frames)
        call = program.call_at(step.site.location, *cube.PRODUCTS)
        parameters = cube.parameters_of(program, call) if call else None
        fields = [parameters.value_of(name) for name in ("k", "cmatrixInitVal")] if parameters else []
        return [node.location for node in (*around[:1], *fields) if node]
    return []
