"""The Cube's calls, parameter structures and Matmul methods, and where a kernel gives their fields a value."""

from dataclasses import dataclass

from ...core.pipes import Pipe
from ..cpp.flow import parameters_behind
from ..cpp.program import Program
from ..cpp.syntax import Call, Node
from .fields import values_of_field

FRACTAL_LINES = 16
LOADS = ("LoadData", "LoadDataWithTranspose", "LoadDataWithSparse")
PRODUCTS = ("Mmad", "MmadWithSparse")
STORES = ("Fixpipe",)
CALLS = (*LOADS, *PRODUCTS, *STORES)
CROSS_CORE_FLAGS = ("CrossCoreSetFlag", "CrossCoreWaitFlag")

# The methods of a Matmul object, by what they are given.
OBJECT_OPERANDS = ("SetTensorA", "SetTensorB", "SetBias", "SetQuantVector")
OBJECT_RESULTS = ("IterateAll", "GetTensorC", "IterateBatch", "IterateNBatch")
OBJECT_EXTENTS = ("SetTail", "SetSingleShape")
OBJECT_METHODS = (*OBJECT_OPERANDS, *OBJECT_RESULTS, *OBJECT_EXTENTS, "SetOrgShape", "Iterate")
REGISTRATION = "REGIST_MATMUL_OBJ"
TILERS = ("MatmulApiTiling", "MultiCoreMatmulTiling", "BatchMatmulTiling")

_LOAD_2D = ("startIndex", "repeatTimes", "srcStride", "sid", "dstGap", "ifTranspose", "addrMode")
# The fields of each structure, in the order of its usual constructor.
STRUCTURES = {
    "Nd2NzParams": (
        *("ndNum", "nValue", "dValue", "srcNdMatrixStride", "srcDValue"),
        *("dstNzC0Stride", "dstNzNStride", "dstNzMatrixStride"),
    ),
    "LoadData2DParams": _LOAD_2D,
    "LoadData2dParams": _LOAD_2D,
    "LoadData2dTransposeParams": ("startIndex", "repeatTimes", "srcStride", "dstGap", "dstFracGap", "addrMode"),
    "LoadData3DParamsV2": (
        *("padList", "l1H", "l1W", "channelSize", "kExtension", "mExtension", "kStartPt", "mStartPt", "strideW"),
        *("strideH", "filterW", "filterH", "dilationFilterW", "dilationFilterH", "enTranspose"),
    ),
    "MmadParams": ("m", "n", "k", "unitFlag", "cmatrixSource", "cmatrixInitVal"),
    "FixpipeParamsV220": (
        *("nSize", "mSize", "srcStride", "dstStride", "reluEn", "quantPre", "deqScalar", "ndNum", "srcNdStride"),
        *("dstNdStride", "unitFlag"),
    ),
    "DataCopyCO12DstParams": ("nSize", "mSize", "dstStride", "srcStride", "quantPre", "reluPre"),
}
BURST_FIELDS = ("blockCount", "blockLen", "srcStride", "dstStride")
ROUNDING_MODES = ("F322F16", "F322BF16", "NoQuant")
QUANT_MODES = (*ROUNDING_MODES, "DEQF16", "VDEQF16", "QF322B8_PRE", "VQF322B8_PRE", "REQ8", "VREQ8")


@dataclass(frozen=True)
class Parameters:
    """A call's last argument, with the name of its type."""

    program: Program
    call: Call
    node: Node
    structure: str

    def values_of(self, name: str) -> list[Node]:
        """Returns whatever may become this field."""
        order = STRUCTURES.get(self.structure, BURST_FIELDS)
        return values_of_field(self.program, self.node, order.index(name) if name in order else None, name)

    def value_of(self, name: str) -> Node | None:
        """Returns the expression that gives this field its value, if there is no doubt which that is."""
        found = [value for value in self.values_of(name) if _may_reach(value, self.call.node)]
        return found[0] if len(found) == 1 else None


def parameters_of(program: Program, call: Call) -> Parameters | None:
    """Returns the parameters of a copy or of one of the Cube's calls."""
    if len(call.arguments) < 3:
        return None
    node = call.arguments[-1]
    return Parameters(program, call, node, structure_of(program, node) or _usual_structure(call))


def structure_of(program: Program, expression: Node) -> str:
    """Returns which of the Cube's structures an expression is, or nothing."""
    variable = program.resolve(expression)
    names = [program.type_of(variable).name] if variable else []
    if expression.kind == "call_expression":
        makers = program.callees(Call(expression).name, expression)
        names += [Call(expression).name, *(maker.node["type"].name for maker in makers if "type" in maker.node.fields)]
    elif expression.kind == "compound_literal_expression":
        names.append(expression["type"].name)
    return next((name for name in names if name in STRUCTURES), "")


def _usual_structure(call: Call) -> str:
    if call.name in PRODUCTS:
        return "MmadParams"
    if call.name in STORES:
        return "FixpipeParamsV220"
    if call.name == "LoadDataWithTranspose":
        return "LoadData2dTransposeParams"
    if call.name in LOADS:
        return "LoadData2DParams"
    is_long_list = len(call.arguments[-1].children) == len(STRUCTURES["Nd2NzParams"])
    return "Nd2NzParams" if is_long_list else ""


def _may_reach(value: Node, call: Node) -> bool:
    """Tells whether a value is set in another function, or before the call and in no branch of its own."""
    function = call.enclosing("function_definition")
    if function is None or not function.contains(value):
        return True
    return value.start < call.end and (value.statement.parent or value).contains(call)


def calls_in(program: Program) -> list[Call]:
    """Returns the kernel's loads, products and stores of the Cube, leaving out its own functions of those names."""
    named = (call for call in program.kernel_calls if call.name in CALLS and not call.receiver)
    return [call for call in named if call.qualifier or not program.callees(call.name, call.node)]


def methods_in(program: Program, *names: str) -> list[Call]:
    """Returns the calls of these methods of a Matmul object."""
    return [call for call in program.kernel_calls if call.name in names and call.receiver]


def is_used_by(program: Program) -> bool:
    """Tells whether the kernel calls the Cube, itself or through a Matmul object."""
    names = {call.name for call in program.kernel_calls}
    return bool(calls_in(program) or methods_in(program, *OBJECT_OPERANDS)) or REGISTRATION in names


def tiler_calls(program: Program) -> list[Call]:
    """Returns what the host tells its Matmul tilers."""
    calls = [call for file in program.host_files for call in file.root.calls() if call.receiver]
    tilers = {variable for variable in program.variables if program.type_of(variable).name in TILERS}
    return [call for call in calls if call.receiver and program.resolve(call.receiver) in tilers]


def pipe_of(program: Program, call: Call) -> Pipe | None:
    """Returns the pipe that runs one of the Cube's calls."""
    if call.name in LOADS:
        is_from_gm = any(program.category_of(argument) == "global" for argument in call.arguments)
        return Pipe.MTE2 if is_from_gm else Pipe.MTE1
    if call.name in PRODUCTS:
        return Pipe.M
    return Pipe.FIX if call.name in STORES else None


def given_to_object(program: Program, parameter: int | None) -> Call | None:
    """Returns the one call that gives a Matmul object a tensor from this parameter of the kernel."""
    calls = [call for call in methods_in(program, *OBJECT_OPERANDS) if call.arguments]
    giving = [call for call in calls if parameter in parameters_behind(program, call.arguments[0])]
    return giving[0] if len(giving) == 1 else None
