"""A matrix that is read in another layout than it was written in, and a sum that starts from the wrong value."""

from dataclasses import replace

from ....core.finding import Finding, Location
from ....core.messages import Message, Template, say, sentences
from ....core.trace import Site
from ....instrument.ascendc import api, cube
from ....instrument.cpp.flow import as_passed
from ....instrument.cpp.program import Program
from .context import HazardContext
from .origins import elements_reached

_SINGLE_ROW = Template(
    "With m = 1, Mmad reads L0A as one plain row, but the load at {loader:short} has put the row there in "
    "fractals. From element {index} on it multiplies other data."
)
_ELSEWHERE = Template(
    "This load puts row {row}, column {column} of the matrix at byte {lies_at} of the operand in {space}. The Mmad at "
    "{reader:short} looks for it at byte {read_at}, as m = {m}, n = {n} and k = {k} dictate."
)
_NOT_LOADED = Template(
    "This load does not bring row {row}, column {column} of the matrix to where the Mmad at {reader:short} "
    "reads it. The copy at {writer:short} has laid out its columns of fractals {height} lines apart."
)
_TRANSPOSED = Template(
    "After this load the fractals of the operand in {space} are in order, but each is transposed against them."
)
_OPERAND_ENDS = Template(
    "This Mmad takes m = {m}, n = {n} and k = {k}, but the copy at {writer:short} has brought only {rows} x "
    "{columns} of the operand in {space}. The rest is left over or unwritten."
)
_OTHER_HEIGHT = Template(
    "{api} takes the columns of fractals in L0C to be {read_height} rows apart. The Mmad at {writer:short} "
    "has written them {height} apart, which is its m rounded up to 16."
)
_SUM_ENDS = Template("{api} takes {m} x {n} sums, but the Mmad at {writer:short} has made {rows} x {columns}.")


def misread(context: HazardContext) -> Finding:
    """Words it at the field that likeliest is at fault."""
    hazard, facts = context.hazard, context.hazard.facts
    wording, site, field = _diagnosis(context)
    places = {"reader": hazard.site, "writer": hazard.other, "loader": facts["load"]}
    lines = {name: context.place(place) for name, place in places.items()}
    message = sentences(wording(**facts, **lines), _reach(context))
    finding = context.finding(message, related=context.related(hazard.other, say("the matrix is laid out here")))
    return replace(finding, location=_field_at(context, site, field))


def _diagnosis(context: HazardContext) -> tuple[Template, Site, str]:
    hazard, facts = context.hazard, context.hazard.facts
    load = facts["load"] or hazard.site
    if facts["space"] == "L0C":
        if facts["read_height"] != facts["height"]:
            return _OTHER_HEIGHT, hazard.site, "m" if facts["api"] in cube.PRODUCTS else "srcStride"
        return _SUM_ENDS, hazard.site, "nSize" if facts["index"] else "mSize"
    if facts["space"] == "L0A" and facts["m"] == 1 and facts["cause"] != "beyond":
        return _SINGLE_ROW, hazard.site, "m"
    if facts["cause"] == "beyond":
        return _OPERAND_ENDS, hazard.site, "k" if facts["index"] else "m" if facts["space"] == "L0A" else "n"
    if facts["cause"] == "transposed":
        return _TRANSPOSED, load, "ifTranspose"
    return (_ELSEWHERE, load, "") if facts["cause"] == "elsewhere" else (_NOT_LOADED, load, "srcStride")


def mislaid(context: HazardContext) -> Finding:
    """Words the other end of a misread matrix, where the two could be made to agree as well."""
    hazard, facts = context.hazard, context.hazard.facts
    wording, _, _ = _diagnosis(context)
    if wording in (_ELSEWHERE, _TRANSPOSED, _SINGLE_ROW):
        site, fields = hazard.site, ("k" if facts["space"] == "L0A" else "n",)
    elif wording in (_OPERAND_ENDS, _SUM_ENDS):
        site, fields = hazard.other, ()
    else:
        site, fields = hazard.other, ("dstNzC0Stride", "dstStride", "m")
    message = say("This decides the layout that {place:short} does not agree with.", place=misread(context).location)
    return replace(context.finding(message), location=_field_at(context, site, *fields), evidence=())


def wrong_start(context: HazardContext) -> Finding:
    """Words an Mmad that clears a sum which is still needed, or adds to one that is finished."""
    hazard = context.hazard
    if hazard.facts["cause"] == "cleared":
        mistake = say(
            "Mmad starts afresh over a sum that nothing has stored, so the earlier steps along K are lost. "
            "cmatrixInitVal is true unless it is set, and must be false after the first step."
        )
    else:
        mistake = say(
            "Mmad adds to what L0C held before: the sum is not cleared. cmatrixInitVal must be true for the first "
            "step along K."
        )
    related = context.related(hazard.other, say("the earlier sum begins here"))
    finding = context.finding(sentences(mistake, _reach(context)), related=related)
    return replace(finding, location=_field_at(context, hazard.site, "cmatrixInitVal"))


def _reach(context: HazardContext) -> Message:
    return say("That reaches {reached}.", reached=elements_reached(context))


def _field_at(context: HazardContext, site: Site | None, *fields: str) -> Location:
    """Returns the line that gives the first of these fields its value for the call at a site, or else the call's."""
    place, program = context.place(site), context.program
    if not program.operator.owns(place.file):
        program = Program(program.operator, program.sources, with_shared_headers=True)
    call = program.call_at(place, *cube.CALLS, *api.COPIES)
    parameters = cube.parameters_of(program, call) if call else None
    values = [parameters.value_of(field) for field in fields] if parameters else []
    value = next(filter(None, values), None)
    return as_passed(program, value, site.frames).location if value and site else place
