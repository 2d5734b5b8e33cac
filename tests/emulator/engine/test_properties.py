"""Random pipelines, synchronised by a model of their own, and runs that must not depend on the host."""

import itertools
import random
from dataclasses import dataclass

import pytest
import torch
from ascend_precision.core.trial import Schedule

TILE, BUFFERS, INSTRUCTIONS = 32, 4, 14


@dataclass
class Instruction:
    pipe: str
    code: str
    reads: set
    writes: set

    def conflicts_with(self, other):
        return bool(self.writes & (other.reads | other.writes) or self.reads & other.writes)


def random_program(rng, a):
    """Loads, vector steps and stores over a few buffers, and what they give in order. Every value gets stored."""
    program, values, unread, stored, loads = [], {}, set(), [], itertools.count()

    def store(buffer):
        program.append(
            Instruction("MTE3", f"DataCopy(yGm[{TILE * len(stored)}], t[{TILE * buffer}], {TILE});", {buffer}, set())
        )
        stored.append(values[buffer])
        unread.discard(buffer)

    while len(program) < INSTRUCTIONS:
        target, action = (
            rng.randrange(BUFFERS),
            rng.choice(["load", "compute", "compute", "store"]) if values else "load",
        )
        if action == "store":
            store(rng.choice(sorted(values)))
            continue
        sources = rng.choices(sorted(values), k=2) if action == "compute" else []
        if target in unread - set(sources):
            store(target)
        if sources:
            scale = len(program) + 2
            first, second = (f"t[{TILE * source}]" for source in sources)
            code = f"Muls(spare, {first}, {scale}.0f, {TILE}); Add(t[{TILE * target}], spare, {second}, {TILE});"
            program.append(Instruction("V", code, set(sources), {target}))
            values[target] = values[sources[0]] * scale + values[sources[1]]
        else:
            row = next(loads)
            program.append(
                Instruction("MTE2", f"DataCopy(t[{TILE * target}], aGm[{TILE * row}], {TILE});", set(), {target})
            )
            values[target] = a[row]
        unread = unread - set(sources) | {target}
    for buffer in sorted(unread):
        store(buffer)
    return program, torch.stack(stored)


def is_ordered(program, events):
    """`events` holds (index, pipe): before that instruction, its own pipe waits for all earlier work on the other."""
    finished = {"V": set(), "MTE2": set(), "MTE3": set()}
    for index, later in enumerate(program):
        for source in sorted(pipe for at, pipe in events if at == index) + ["V"] * (later.pipe == "V"):
            finished[later.pipe] |= finished[source] | {i for i in range(index) if program[i].pipe == source}
        if any(program[i].conflicts_with(later) and i not in finished[later.pipe] for i in range(index)):
            return False
    return True


def needed_events(program):
    events = sorted(
        {
            (j, program[i].pipe)
            for i, j in itertools.combinations(range(len(program)), 2)
            if program[i].conflicts_with(program[j])
        }
    )
    for event in list(events):
        if is_ordered(program, set(events) - {event}):
            events.remove(event)
    return events


def kernel(program, events):
    """One build serves every omission: `b` says which event to leave out."""
    lines = ["TBuf<> room; pipe.InitBuffer(room, 1024); auto t = room.Get<A>(); auto spare = t[224];"]
    lines.append("int omitted = bGm.GetValue(0);")
    for index, instruction in enumerate(program):
        for number, (at, source) in enumerate(events):
            event = f"<HardEvent::{source}_{instruction.pipe}>(0);"
            sync = f"PipeBarrier<PIPE_{source}>();" if source == instruction.pipe else f"SetFlag{event} WaitFlag{event}"
            lines += [f"if (omitted != {number}) {{ {sync} }}"] * (at == index)
        lines.append(instruction.code)
    return "\n".join(lines)


@pytest.mark.parametrize("seed", range(12))
def test_random_pipelines_need_exactly_their_events(lab, seed):
    rng, a = random.Random(seed), torch.rand(INSTRUCTIONS, TILE) + 1
    program, expected = random_program(rng, a)
    events = needed_events(program)
    assert events

    def run(omitted=-1, schedule=None):
        return lab.run(kernel(program, events), a, torch.tensor([omitted]), torch.zeros_like(expected), 1, schedule)

    held = [Schedule("pipe", pipe, overtake=overtake) for pipe in (1, 2, 3) for overtake in (False, True)]
    drawn = [Schedule("random", rng.randrange(10**6), overtake=bool(number % 2)) for number in range(6)]
    for schedule in (None, *held, *drawn):
        correct = run(schedule=schedule)
        assert torch.equal(correct.output, expected), schedule
        assert correct.launch.hazards == []
    for number, (index, source) in enumerate(events):
        faulty = run(number)
        assert faulty.kinds, (index, source)
        assert set(faulty.kinds) == {("missing-sync", "error")}
        named = [(hazard.facts["from"], hazard.facts["to"]) for hazard in faulty.launch.hazards if hazard.is_error]
        assert any(to == program[index].pipe or start == source for start, to in named)
        assert not torch.equal(faulty.output, expected)


@pytest.mark.parametrize("dtype", [torch.float16, torch.float32])
def test_the_portable_path_gives_the_same_bits(lab, dtype):
    a = torch.randint(-(2**15), 2**15, (512 * dtype.itemsize // 2,), dtype=torch.int16).view(dtype)
    b = (torch.randn(512) * 4).to(dtype)
    calls = ["Add({}, a, b", "Div({}, b, a", "Max({}, a, b", "Exp({}, b", "Exp({}, a", "Rsqrt({}, a", "Tanh({}, b"]
    calls += ["ReduceSum({}, b, work", "Reciprocal({}, a", "Floor({}, b"]
    body = "".join(f"{call.format(f'y[{512 * row}]')}, 509);" for row, call in enumerate(calls))
    fast, portable = (lab.compute(body, a, b, torch.zeros(len(calls), 512, dtype=dtype), portable=on) for on in (0, 1))
    torch.testing.assert_close(fast, portable, rtol=0, atol=0, equal_nan=True)


SHARED_OUT = """TBuf<> room; pipe.InitBuffer(room, 16384); auto t = room.Get<A>(); int at = 4096 * GetBlockIdx();
                DataCopy(t, yGm[at], 4096); PipeBarrier<PIPE_ALL>(); Adds(t, t, (A)GetBlockIdx(), 4096);
                PipeBarrier<PIPE_ALL>(); {}"""


@pytest.mark.parametrize(
    ("ending", "threads"),
    [
        ("DataCopy(yGm[at], t, 4096);", 3),
        ("DataCopy(yGm[at], t, 4093);", 3),
        ("DataCopy(yGm[at / 2], t, 4096);", 1),
        ("SetAtomicAdd<A>(); DataCopy(yGm, t, 4096); SetAtomicNone();", 1),
        ("DataCopy(yGm[at], t, 4096); ((A*)result)[at] += 1;", 3),
        ("DataCopy(yGm[at], t, 4096); static int calls; yGm.SetValue(at, ++calls % 8);", 1),
        ("DataCopy(yGm[at], t, 4096); if (GetBlockIdx() == 5) Trap();", 1),
        ("DataCopy(yGm[at], t, 4096); SyncAll(); DataCopy(t, yGm, 8); SyncAll(); DataCopy(yGm[at], t, 8);", 1),
    ],
    ids=["independent", "warning", "overlap", "atomic", "raw-pointer", "static", "fault", "syncall"],
)
def test_threads_change_neither_output_nor_findings(lab, ending, threads):
    out = torch.randn(8 * 4096)
    one, many = (lab.run(SHARED_OUT.format(ending), out=out, blocks=8, schedule=Schedule(), threads=n) for n in (1, 3))
    assert torch.equal(one.output, many.output)
    assert many.launch.threads == threads
    assert one.findings == many.findings
    assert [use.executions for use in one.launch.instructions] == [use.executions for use in many.launch.instructions]
