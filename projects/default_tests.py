"""Writes the test of an operator that has none of its own, or for which the command line describes one."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

from ..core.errors import NotChecked, ReasonKind
from ..core.input_option import RAW_SUFFIX, GivenInput
from ..core.messages import say
from ..core.operator import PROGRAM, Caller, GoldenTest, Operator, SceneTest, Scripts, TaskTest
from .bindings import parameter_names
from .model_files import find_model_new, model_of, model_test_of

_HARNESSES = "ascend_precision.backends.worker.harnesses"
_PROGRAM_HARNESSES = "ascend_precision.backends.cpu.worker"
# The harness knows its cases by their names, and checks one of them.
_CASES_TEST = """import pytest
from {module} import *

cases = {cases}


@pytest.mark.parametrize("{parameter}", cases.names)
def {function}({parameter}):
    cases.check({parameter})
"""
_SINGLE_TEST = """

def {function}():
    {call}
"""
_REFERENCE = "\n\nreference = cases.reference\n"


@dataclass(frozen=True)
class DefaultTestOptions:
    """What the command line says about the test."""

    function: str | None = None  # FILE.py:FUNCTION
    models: Path | None = None  # a file with `Model`, or a folder of such files
    inputs: Sequence[GivenInput] = ()
    attributes: Mapping[str, str] = field(default_factory=dict)
    bounds: tuple[float, float] | None = None
    arguments: tuple[str, ...] | None = None  # of a program, as is the next
    golden: Sequence[GivenInput] = ()

    @property
    def describes_a_test(self) -> bool:
        """Whether it asks for a generated test in place of the user's own."""
        return bool(self.inputs or self.attributes or self.models or self.golden) or self.arguments is not None


@dataclass(frozen=True)
class GeneratedTest:
    """A pytest file that exists only in the scratch copy."""

    name: str
    text: str
    operator: Operator  # as it must be built for this test
    has_own_verdict: bool = False  # the user's code says whether it passes, and not a comparison of ours
    defines_reference: bool = False  # as `reference`, a function of the operator's arguments
    needs_project: bool = False  # it cannot run in an empty folder


def generate_test(operator: Operator, request: DefaultTestOptions) -> GeneratedTest | None:
    """Returns the test that the request describes, or else the operator's default test if its files are there."""
    shipped = operator.default_test
    if isinstance(shipped, Scripts):
        return _program_test(operator, shipped, request)
    if isinstance(shipped, SceneTest):
        return _scene_test(operator, shipped, request)
    if request.golden or request.arguments is not None:
        raise NotChecked(
            say("--args and --golden are for a standalone program, and {name} is none.", name=operator.name)
        )
    if request.inputs or (request.attributes and not model_of(operator, request.models)):
        return _given_inputs_test(operator, request)
    if isinstance(shipped, TaskTest) and not request.models:
        return _task_test(operator, shipped, request)
    if models := _models_test(operator, request):
        return models
    return _golden_test(operator, shipped, request) if isinstance(shipped, GoldenTest) else None


def _cases_text(module: str, cases: str, function: str = "test_case", parameter: str = "case") -> str:
    return _CASES_TEST.format(module=module, cases=cases, function=function, parameter=parameter)


def _single_text(module: str, calls: Mapping[str, str]) -> str:
    tests = (_SINGLE_TEST.format(function=function, call=call) for function, call in calls.items())
    return f"from {module} import *\n" + "".join(tests)


def _without_binding(operator: Operator) -> Operator:
    """Returns the operator for calls straight from its OpDef. They go past the binding, which then need not build."""
    return replace(operator, registrations=(), interfaces=())


def _given_inputs_test(operator: Operator, request: DefaultTestOptions) -> GeneratedTest:
    if request.function is None:
        raise NotChecked(
            say("--input needs --reference FILE.py:FUNCTION, which takes the inputs and then the attributes.")
        )
    for given in request.inputs:
        if given.path and given.path.endswith(RAW_SUFFIX):
            raise NotChecked(
                say("--input {file}: a raw file has no type or shape. Give a .npy or .pt file.", file=given.path)
            )
    arguments = f"{list(request.inputs)!r}, {dict(request.attributes)!r}, {request.function!r}, {request.bounds!r}"
    if operator.has_op_def:
        call, operator = f"compare({operator.torch_names[-1]!r}, {arguments})", _without_binding(operator)
    elif operator.torch_names:
        name = next((name for name in operator.torch_names if name == operator.name), operator.torch_names[0])
        call = f"compare_bound({name!r}, {parameter_names(operator, name)!r}, {arguments})"
    else:
        raise NotChecked(
            say("--input calls {name} from Python, and no `m.def` or `m.impl` binds it.", name=operator.name),
            ReasonKind.NO_TEST,
        )
    text = _single_text(f"{_HARNESSES}.definitions", {"test_given_inputs": call})
    return GeneratedTest("test_definition.py", text, operator)


def _program_test(operator: Operator, scripts: Scripts, request: DefaultTestOptions) -> GeneratedTest:
    if request.attributes or request.models:
        raise NotChecked(say("A standalone program takes --args, --input, --golden and --reference FILE.py:FUNCTION."))
    if any(given.name is None for given in request.inputs):
        raise NotChecked(say("Name the file that the program reads, as in --input 'input/x.bin=float16[8,1024]'."))
    for given in request.inputs:
        if Path(str(given.name)).is_absolute() or ".." in Path(str(given.name)).parts:
            raise NotChecked(
                say("--input {name}: give a path within the folder in which the program runs.", name=given.name)
            )
    if request.function and not request.inputs:
        request = replace(request, function=None)  # it has no inputs to be given
    if request.arguments is not None:
        scripts = replace(scripts, arguments=request.arguments, later=())
    if request.inputs:
        scripts = replace(scripts, generate=(), later=())
    if scripts.is_gtest and not request.describes_a_test:
        text = _cases_text(f"{_PROGRAM_HARNESSES}.gtest_cases", f"GtestCases({scripts!r}, {operator.folder!r})")
        return GeneratedTest("test_program.py", text, operator, has_own_verdict=True, needs_project=True)
    given = f"Given({list(request.inputs)!r}, {list(request.golden)!r}, {request.function!r}, {request.bounds!r})"
    calls = {}
    for number, run in enumerate((scripts, *scripts.later), start=1):
        calls[f"test_program_run_{number}" if number > 1 else "test_program"] = (
            f"check({run!r}, {operator.folder!r}, {given})"
        )
    text = _single_text(f"{_PROGRAM_HARNESSES}.program_test", calls)
    is_ours = bool(request.golden or request.function)
    return GeneratedTest("test_program.py", text, operator, has_own_verdict=not is_ours, needs_project=True)


def _scene_test(operator: Operator, scene: SceneTest, request: DefaultTestOptions) -> GeneratedTest:
    if request.function or replace(request, attributes={}).describes_a_test:
        raise NotChecked(say("A scene makes its own inputs and golden values. --attr changes its cases' parameters."))
    cases = f"SceneCases({scene!r}, {str(operator.project / scene.repository)!r}, {dict(request.attributes)!r})"
    text = _cases_text(f"{_PROGRAM_HARNESSES}.scenes.cases", cases)
    return GeneratedTest("test_scene.py", text, operator, has_own_verdict=True, needs_project=True)


def _task_test(operator: Operator, task: TaskTest, request: DefaultTestOptions) -> GeneratedTest:
    text = _cases_text(f"{_HARNESSES}.tasks", f"Task({str(operator.project)!r}, {task!r}, {request.bounds!r})")
    return GeneratedTest("test_validation.py", text, operator, has_own_verdict=True)


def _golden_test(operator: Operator, shipped: GoldenTest, request: DefaultTestOptions) -> GeneratedTest:
    """Holds the tables' cases, or else the examples' calls, against the reference. With none, the examples are run."""
    plugins = [str(operator.project / path) for path in shipped.plugins]
    reference = f"{operator.torch_names[-1]!r}, {plugins!r}, {request.function!r}, {request.bounds!r}"
    has_reference = bool(plugins or request.function)
    if has_reference and shipped.tables:
        tables = [str(operator.project / path) for path in shipped.tables]
        cases = f"Tables({tables!r}, {shipped.are_tables_borrowed!r}, Golden({reference}))"
        text = _cases_text(f"{_HARNESSES}.tables", cases) + _REFERENCE
        return GeneratedTest("test_tables.py", text, _without_binding(operator), defines_reference=True)

    operator = replace(operator, registrations=(), examples=shipped.examples, interfaces=shipped.interfaces)
    names = [Path(unit.path).stem for unit in shipped.examples]
    module = f"{_PROGRAM_HARNESSES}.example_test"
    if has_reference:
        text = _cases_text(module, f"ExampleCalls({names!r}, Golden({reference}))", "test_example") + _REFERENCE
        return GeneratedTest("test_examples.py", text, operator, defines_reference=True)
    operator = replace(operator, caller=Caller.PROGRAM, torch_names=(PROGRAM,))
    text = _cases_text(module, f"Examples({names!r})", "test_example")
    return GeneratedTest("test_examples.py", text, operator, has_own_verdict=True)


def _models_test(operator: Operator, request: DefaultTestOptions) -> GeneratedTest | None:
    """Returns the comparison of the two models. If one is lacking, that is an error only where no other test can do."""
    new, reference = find_model_new(operator), model_of(operator, request.models)
    if new and request.attributes:
        raise NotChecked(say("ModelNew gives the attributes itself. Leave --attr out, or give --input as well."))
    if reference and (new or operator.has_op_def):
        if new:
            cases = f"Models({str(reference)!r}, {str(new)!r}, {request.bounds!r})"
        else:
            attributes = dict(request.attributes)
            cases = (
                f"ModelAndOpDef({str(reference)!r}, {operator.torch_names[-1]!r}, {attributes!r}, {request.bounds!r})"
            )
        text = _cases_text(f"{_HARNESSES}.models", cases, "test_model_new", "inputs")
        return GeneratedTest("test_models.py", text, operator if new else _without_binding(operator))
    if not reference and (request.models or (new and model_test_of(operator).model_new)):
        raise NotChecked(
            say(
                "No class Model, with get_inputs, was found for {name}. "
                "Give its file, or a folder of such files, to --reference.",
                name=operator.name,
            ),
            ReasonKind.NO_TEST,
        )
    if request.models:
        raise NotChecked(
            say(
                "No class ModelNew that calls {name} was found for {place}. Put it in a model_new.py.",
                name=operator.name,
                place=operator.place,
            ),
            ReasonKind.NO_TEST,
        )
    return None
