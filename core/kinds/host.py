"""Host code: the launch, the binding and the outputs."""

from ..messages import Template, say
from .kind import Harm, HazardKind, Kind

_FORM_LESSONS = (
    say("A kernel sees only an address. The output's shape and type are whatever the host allocates."),
    say("Assert on the shape too: a subtraction broadcasts [n] against [n, 1] without a word."),
)

TILING_KEY = Kind(
    "tiling-key",
    "A tiling key has no kernel",
    error_when="The host sets a [key that has no kernel](emulator.md#host-code)",
    lessons=(
        say(
            "The build makes a kernel for each number written in a TILING_KEY_IS. An `else` or a named constant "
            "gets none."
        ),
        say("Test one case for every key that the tiling function can set."),
    ),
    strategies=("fix_call",),
)
NO_KERNEL = HazardKind("no-kernel", TILING_KEY, harm=Harm.ALWAYS, is_call_error=True)

BINDING_ARGUMENTS = Kind(
    "binding-arguments",
    "A binding's arguments do not match the `OpDef`",
    error_when="An aclnn call's arguments land in the wrong parameters; a misread attribute changes the tiling",
    warning_when="A `float` for a `double`, or a missing real, that changes nothing in this call",
    lessons=(
        say(
            "EXEC_NPU_CMD calls without a prototype. Pass every attribute, a Float as a double and an Int as an "
            "int64_t."
        ),
        say("Test with attributes that change the result by far more than the tolerance, and with negative ones."),
    ),
    strategies=("fix_call",),
)
WRONG_ARGUMENT = HazardKind("wrong-argument", BINDING_ARGUMENTS, harm=Harm.ALWAYS, is_call_error=True)
IDLE_WRONG_ARGUMENT = HazardKind("idle-wrong-argument", BINDING_ARGUMENTS)

TASK_QUEUE = Kind(
    "task-queue",
    "A launch races with torch_npu's task queue",
    error_when=(
        "A direct launch shares a tensor with a task that may still be queued, and one of them writes it; a "
        "handler reads a local of a function that has returned"
    ),
    warning_when="Any other direct launch on `stream(false)`",
    lessons=(
        say("torch_npu starts its operators later, from another thread. Launch from a handler that captures by value."),
        say("ASCEND_LAUNCH_BLOCKING=1 turns that queue off. A fault that it hides is likely in the host's launch."),
    ),
    strategies=("fix_call",),
)
QUEUE_OVERTAKEN = HazardKind("queue-overtaken", TASK_QUEUE, harm=Harm.ALWAYS, is_call_error=True)
DIRECT_LAUNCH = HazardKind("direct-launch", TASK_QUEUE)
DEAD_CAPTURE = HazardKind("dead-capture", TASK_QUEUE, harm=Harm.ALWAYS, is_call_error=True)

LAUNCH_ARGUMENTS = Kind(
    "launch-arguments",
    "The kernel gets the wrong arguments",
    lessons=(
        say("Nothing checks a launch's arguments against the kernel's parameters. Keep both lists in one order."),
        say("Give each scalar a different value in the tests, so that two cannot be swapped unseen."),
    ),
    strategies=("convert_indices", "reorder_arguments"),
    mutation_wording=Template("The kernel gets the wrong arguments: {mistake}."),
)

NON_CONTIGUOUS = Kind(
    "non-contiguous",
    "A strided input reaches the kernel",
    lessons=(
        say("A kernel receives an address and no strides. Call .contiguous() on every input before the launch."),
        say("Keep a transposed and a sliced input in the tests."),
    ),
    strategies=("make_contiguous",),
)

OUTPUT_SHAPE = Kind(
    "output-shape",
    "The output has the wrong shape",
    lessons=_FORM_LESSONS,
    strategies=("fit_output",),
    mutation_wording=Template("The output has the wrong shape: {mistake}."),
)

OUTPUT_TYPE = Kind(
    "output-type",
    "The output has the wrong type",
    lessons=_FORM_LESSONS,
    mutation_wording=Template("The output has the wrong type: {mistake}."),
)

HOST_CHECK = Kind("host-check", "A check in host code refuses the test's inputs")

DISPATCH = Kind(
    "dispatch",
    "The work stands under a macro that the build does not define",
    lessons=(
        say(
            "A branch under a macro that nothing defines compiles to nothing, without a warning. Give it an #else "
            "#error."
        ),
        say(
            "Test every type and every branch of the dispatch: an output that nobody writes may hold an earlier answer."
        ),
    ),
    strategies=("remove_guard",),
)
