"""A few lines of kernel and host code, and evidence about them that is written by hand. Nothing is compiled."""

from ascend_precision.core.evidence import Evidence
from ascend_precision.core.finding import Finding, Location
from ascend_precision.core.messages import say
from ascend_precision.core.pipes import Pipe
from ascend_precision.core.trace import Hazard, Instruction, Site
from ascend_precision.instrument.rewrite.edits import apply
from ascend_precision.phases.repair.candidate import Situation
from support.scripted_backend import HOST, KERNEL, case_of, failing, launch_of, program_of

# `x` and `y` are in GM, and `a`, `b` and `work` are the whole of their buffers.
_FRAME = """using namespace AscendC;
{constants}
extern "C" __global__ __aicore__ void op(GM_ADDR input, GM_ADDR output, int64_t total, int32_t n) {{
    GlobalTensor<{element}> x, y;
    TPipe pipe;
    TBuf<TPosition::VECCALC> aBuf;
    TBuf<TPosition::VECCALC> bBuf;
    TBuf<TPosition::VECCALC> workBuf;
    pipe.InitBuffer(aBuf, TILE * sizeof({element}));
    pipe.InitBuffer(bBuf, TILE * sizeof({element}));
    pipe.InitBuffer(workBuf, 256);
    LocalTensor<{element}> a = aBuf.Get<{element}>();
    LocalTensor<{element}> b = bBuf.Get<{element}>();
    LocalTensor<{element}> work = workBuf.Get<{element}>();
    {body}
}}
"""


def kernel_with(*lines, element="float", constants="constexpr int32_t TILE = 1024;"):
    """Returns a kernel that sets up its tensors, and then has these lines."""
    return _FRAME.format(body="\n    ".join(lines), element=element, constants=constants)


def compact(text):
    return "".join(text.split())


class Snippet:
    """An operator whose lines are named by a piece of their text."""

    def __init__(self, kernel="", host=""):
        self.files = {KERNEL: kernel, HOST: host}
        self.program = program_of(self.files)

    def line(self, text):
        """Returns the one line that holds this text."""
        (found,) = (
            Location(path, number)
            for path, source in self.files.items()
            for number, line in enumerate(source.splitlines(), start=1)
            if text in line
        )
        return found

    def site(self, text):
        place = self.line(text)
        return Site(place.line, (), (place,))

    def hazard(self, kind, at, other=None, is_error=True, **facts):
        other_site = self.site(other) if other else None
        return Hazard(kind, self.site(at), other_site, 0, 0, 1, facts, changed_elements=int(is_error))

    def finding(self, kind, at, severity="error", rule=None):
        return Finding(kind, severity, self.line(at), say("Something is wrong here."), rule=rule)

    def instruction(self, at, dtype="float32", buffers=()):
        """Returns a vector call that ran. `buffers` are the names of those behind its operands."""
        sites = tuple(self.site(f"InitBuffer({name},") for name in buffers)
        return Instruction(self.site(at), at.partition("(")[0], Pipe.V, dtype, 1, False, sites)

    def candidates(self, strategy, *hazards, instructions=(), baseline=None, case=None, **evidence):
        """Returns what a strategy proposes for a failing run with these hazards."""
        baseline = baseline or failing(launches=[launch_of(*hazards, instructions=list(instructions))])
        situation = Situation(self.program, Evidence(case or case_of(), baseline, **evidence))
        return list(strategy.propose(situation))

    def patched(self, candidate):
        """Returns the kernel and the host with a candidate's edits, without white space."""
        return compact("".join(data.decode() for data in apply(self.program.sources, candidate.edits).values()))

    def writes(self, candidate, *pieces):
        """Tells whether the patched code has these pieces one right after the other."""
        return compact("".join(pieces)) in self.patched(candidate)
