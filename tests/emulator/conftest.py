"""Runs small kernels in this process, through the real compiler, engine and torch device."""

import importlib
import itertools
import json
import os
import re
import shutil
import sys
from dataclasses import dataclass
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest
import torch
from ascend_precision.backends.cpu import launcher
from ascend_precision.backends.cpu.backend import open_runtime
from ascend_precision.backends.cpu.boot import BOOT
from ascend_precision.backends.cpu.build.builder import Builder
from ascend_precision.backends.cpu.build.kernel_types import may_use_cube_cores
from ascend_precision.backends.cpu.hazards import explain_hazards
from ascend_precision.backends.cpu.worker.device import CpuDevice
from ascend_precision.backends.worker.cases.calls import SavedCall
from ascend_precision.backends.worker.cases.recipes import Apply, Input, Recipe, Ref
from ascend_precision.backends.worker.cases.saved_case import SavedCase
from ascend_precision.core.chips import Machine, find_chip
from ascend_precision.core.progress import Progress
from ascend_precision.core.trial import Conditions, Derive, Schedule
from ascend_precision.instrument.cpp.program import Program
from ascend_precision.instrument.rewrite.watches import Watched, with_watches
from ascend_precision.phases.localization.tracing import Trace
from ascend_precision.projects.project import Project

KERNEL = "csrc/ops/lab/op_kernel/lab.cpp"
C_TYPES = {torch.float16: "half", torch.bfloat16: "bfloat16_t", torch.float32: "float"}
ENGINE_DEFAULTS = {"auto_sync": -1, "portable": 0, "threads": 1, "thread_bytes": 0, "tiling_key": 0}

# Brings the inputs into `a` and `b`, and what the output held into `y`; afterwards stores `y`.
STAGED = """
    TBuf<TPosition::VECCALC> aBuf, bBuf, yBuf, workBuf;
    pipe.InitBuffer(aBuf, {a}); pipe.InitBuffer(bBuf, {b}); pipe.InitBuffer(yBuf, {y}); pipe.InitBuffer(workBuf, 2048);
    auto a = aBuf.Get<A>(); auto b = bBuf.Get<B>(); auto y = yBuf.Get<Y>(); auto work = workBuf.Get<A>();
    DataCopyPad(a, aGm, DataCopyExtParams{{1, {a}, 0, 0, 0}}, DataCopyPadExtParams<A>{{}});
    DataCopyPad(b, bGm, DataCopyExtParams{{1, {b}, 0, 0, 0}}, DataCopyPadExtParams<B>{{}});
    DataCopyPad(y, yGm, DataCopyExtParams{{1, {y}, 0, 0, 0}}, DataCopyPadExtParams<Y>{{}});
    PipeBarrier<PIPE_ALL>();
    {body}
    PipeBarrier<PIPE_ALL>();
    DataCopyPad(yGm, y, DataCopyExtParams{{1, {y}, 0, 0, 0}});
"""

# For kernels that lay out the cube's memories themselves. Addresses count bytes.
PLACES = """
    template <typename T> GlobalTensor<T> gm(GM_ADDR address) {
        GlobalTensor<T> tensor;
        tensor.SetGlobalBuffer((__gm__ T*)address);
        return tensor;
    }
    template <typename T> LocalTensor<T> in(TPosition position, uint32_t address = 0) { return {position, address, 0}; }
    template <typename T> LocalTensor<T> l1(uint32_t address = 0) { return in<T>(TPosition::A1, address); }
    template <typename T> LocalTensor<T> l0a(uint32_t address = 0) { return in<T>(TPosition::A2, address); }
    template <typename T> LocalTensor<T> l0b(uint32_t address = 0) { return in<T>(TPosition::B2, address); }
    template <typename T> LocalTensor<T> l0c(uint32_t address = 0) { return in<T>(TPosition::CO1, address); }
    inline void settle() { PipeBarrier<PIPE_ALL>(); }
"""

# For bodies that share a build and differ in their types. `a`, `b` and `y` are then PART_BYTES each.
PART_BYTES = 2048
VIEWS = """
    template <typename T> LocalTensor<T> as(const LocalTensor<uint8_t>& bytes) { return bytes.ReinterpretCast<T>(); }
    template <typename T> __ubuf__ T* at(const LocalTensor<uint8_t>& bytes) { return (__ubuf__ T*)bytes.GetPhyAddr(); }
"""


@dataclass
class Run:
    output: torch.Tensor
    launch: object
    from_poison: object
    source: str
    device: CpuDevice
    call: SavedCall
    program: Program
    statements: list  # that have watches

    @property
    def remarks(self):
        self.device.symbolize([self.launch])
        return explain_hazards(self.program, [self.launch])

    @property
    def findings(self):
        return [finding for finding in self.remarks if finding.severity != "note"]

    def follow(self, elements):
        """Traces these elements back as if they were wrong. What is found joins `findings`."""
        lineage = self.device.follow(self.call, Conditions(), [self.launch], 2, np.array(elements), are_wrong=True)
        self.device.symbolize([self.launch])
        return lineage

    def trace(self, reference, elements=(0, 1, 2, 3), right=()):
        """Lines some elements up with a function of the first argument, or of the first two."""
        inputs = [Input(index, torch.device("cpu"), None) for index in range(reference.__code__.co_argcount)]
        step = Apply(reference, ([Ref(index) for index in range(len(inputs))], {}), 0, False)
        case = SavedCase(self.call, [2], actual=2, reference=Recipe([*inputs, step]))
        derivation, launches = self.device.derive(case, Derive(elements, None, right))
        self.device.symbolize(launches)
        return Trace(self.program, derivation, Watched({}, self.statements))

    @property
    def kinds(self):
        return [(finding.kind.name, finding.severity) for finding in self.findings]

    def line(self, location):
        return self.source.split("\n")[location.line - 1]


def lab_operator(soc="Ascend910B"):
    return Project(Path(__file__).parent / "lab", soc).operator("lab")


def chosen_by_key(bodies):
    return "".join(f"if (ascend_emu::tiling_key() == {at}) {{\n{body}\n}}\n" for at, body in enumerate(bodies))


def as_bytes(tensor):
    return tensor.contiguous().flatten().view(torch.uint8)


class Lab:
    def __init__(self, runtime):
        self._runtime, self._numbers, self._host = runtime, itertools.count(), None
        self._builders = {
            soc: Builder(runtime, [lab_operator(soc)], find_chip(soc)) for soc in ("Ascend910B", "Ascend950")
        }
        os.environ[launcher.SETUP_VARIABLE] = launcher.setup_text(runtime, Machine(find_chip("910B"), 10), Schedule())
        sys.path.insert(0, str(BOOT / "modules"))
        self.become("Ascend910B")

    def become(self, soc):
        """Makes the one engine of this process another chip."""
        self._operator, self._builder = lab_operator(soc), self._builders[soc]
        setup = launcher.setup_text(self._runtime, Machine(find_chip(soc), 10), Schedule())
        importlib.import_module("torch_npu").emulator.configure(json.loads(setup)["options"])

    def run(self, body, a=None, b=None, out=None, blocks=1, schedule=None, seconds=10, top="", watch=False, **options):
        """Without `schedule`, races are explored as in a test run. `out` defaults to fresh memory like `a`."""
        a = torch.arange(256.0) if a is None else a
        arguments = [a.npu(), (a if b is None else b).npu()]
        arguments.append(torch.empty_like(arguments[0]) if out is None else out.npu())
        source = self._builder.sources[KERNEL].decode().replace("BODY", body).replace("TOP", top)
        for name, tensor in zip(("FIRST", "SECOND", "RESULT"), arguments, strict=True):
            source = source.replace(f"{name}_TYPE", C_TYPES.get(tensor.dtype, f"{str(tensor.dtype)[6:]}_t"))
        sources = {**self._builder.sources, KERNEL: source.encode()}
        program = Program(self._operator, sources)
        watched = with_watches(program) if watch else Watched(sources, [])
        libraries = self._builder.build(watched.sources)
        # A library registers its kernel when it is first loaded, so each run gets a copy of its own.
        kernels = shutil.copy(libraries.kernels, self._runtime.scratch / f"{next(self._numbers)}.so")
        self._host = self._host or libraries.host  # torch takes its operator only once
        context = SimpleNamespace(
            replaced_libraries=(),
            torch_names=(),
            seconds=seconds,
            source_files=sources,
            is_program=False,
            reference=None,
            example_count=0,
            may_use_cube_cores=may_use_cube_cores(sources.values()),
        )
        device, conditions = CpuDevice(context, [kernels, self._host]), Conditions(schedule)
        call = SavedCall.of(("emulator_tests", "lab"), (*arguments, blocks), {})
        device.configure(conditions)
        device.emulator.configure(ENGINE_DEFAULTS | options)
        tensors = call.invoke()
        launches = device.take_launches()
        found = device.explore(call, {2: tensors[2]}, launches, conditions)
        output = (found.tensors or tensors)[2].cpu()
        return Run(output, launches[0], found.from_poison.get(2), source, device, call, program, watched.statements)

    def narrowings(self, body, top=""):
        source = self._builder.sources[KERNEL].decode().replace("BODY", body).replace("TOP", top)
        source = re.sub(r"[A-Z]+_TYPE", "float", source)
        return self._builder.kernel_narrowings({**self._builder.sources, KERNEL: source.encode()})

    def run_one_of(self, bodies, number, opening="", **options):
        """All the bodies share one build, and `b` tells the kernel which to run. The output starts as zeros."""
        branches = "".join(f"if (chosen == {at}) {{\n{body}\n}}\n" for at, body in enumerate(bodies))
        body = f"{opening}\nconst int chosen = bGm.GetValue(0);\n{branches}"
        return self.run(body, b=torch.tensor([number], dtype=torch.int32), out=torch.zeros(256), **options)

    def run_cube(self, bodies, number, a, b, out, kernel_type="AIC_ONLY", top="", **options):
        """Runs one of some bodies that share a build, on cube cores or, by `kernel_type`, on both kinds.

        The tensors may differ from run to run in type, so a body takes them as `gm<T>(first)`, `second` and `result`.
        It has the helpers of PLACES, and no live TPipe until it calls `pipe.Init()`.
        """
        body = f"KERNEL_TASK_TYPE_DEFAULT(KERNEL_TYPE_{kernel_type});\npipe.Destroy();\n{chosen_by_key(bodies)}"
        run = self.run(body, *map(as_bytes, (a, b, out)), top=PLACES + top, tiling_key=number, **options)
        run.output = run.output.view(out.dtype).view(out.shape)
        return run

    def run_named(self, bodies, name, a, b=None, out=None, top="", **options):
        """Runs one of some staged bodies that share a build. They see their tensors through VIEWS."""
        b, out = a if b is None else b, torch.zeros_like(a) if out is None else out
        parts = [torch.nn.functional.pad(as_bytes(tensor), (0, PART_BYTES - tensor.nbytes)) for tensor in (a, b, out)]
        key = list(bodies).index(name)
        run = self.staged(chosen_by_key(bodies.values()), *parts, top=VIEWS + top, tiling_key=key, **options)
        run.output = run.output[: out.nbytes].view(out.dtype).view(out.shape)
        return run

    def staged(self, body, a, b=None, out=None, **options):
        """Runs vector code that works on `a`, `b`, `y` and `work` in UB."""
        b, out = a if b is None else b, torch.zeros_like(a) if out is None else out
        return self.run(STAGED.format(body=body, a=a.nbytes, b=b.nbytes, y=out.nbytes), a, b, out, **options)

    def compute(self, body, a, b=None, out=None, **options):
        run = self.staged(body, a, b, out, **options)
        assert run.findings == []
        return run.output


@pytest.fixture(scope="session")
def lab():
    os.environ.pop("LD_PRELOAD", None)  # under `make sanitize`, it is meant for this process and not for the compiler
    with open_runtime(Progress()) as runtime:
        yield Lab(runtime)


@pytest.fixture
def lab_950(lab):
    lab.become("Ascend950")
    yield lab
    lab.become("Ascend910B")


@pytest.fixture
def program_of():
    """Parses code as the lab's kernel, without building it."""
    operator = lab_operator()
    return lambda code: Program(operator, {KERNEL: code.encode()})


@pytest.fixture(autouse=True)
def seeded():
    torch.manual_seed(0)
