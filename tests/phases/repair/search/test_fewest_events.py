"""The search for the fewest events, on a script that orders straight-line code by the rules of happens-before."""

import re

from ascend_precision.core.evidence import Evidence
from ascend_precision.core.kinds.ordering import PIPE_RACE
from ascend_precision.phases.repair.candidate import Situation
from ascend_precision.phases.repair.search.budget import Budget
from ascend_precision.phases.repair.search.events import fewest_events
from support.scripted_backend import ScriptedBackend, case_of, failing, passing
from support.snippets import Snippet, compact, kernel_with

# Each call's pipe, what it writes and what it reads.
CALLS = {
    "DataCopy(a, x, n);": ("MTE2", "a", "x"),
    "DataCopy(b, x, n);": ("MTE2", "b", "x"),
    "Abs(a, a, n);": ("V", "a", "a"),
    "Exp(b, b, n);": ("V", "b", "b"),
    "DataCopy(y, a, n);": ("MTE3", "y", "a"),
    "DataCopy(a, x[n], n);": ("MTE2", "a", "x"),
}
LOAD_A, LOAD_B, STEP_A, STEP_B, STORE, RELOAD = CALLS
BY_CODE = {compact(call): call for call in CALLS}
STATEMENT = re.compile("|".join([*map(re.escape, BY_CODE), r"WaitFlag<HardEvent::(\w+)_(\w+)>", r"(in|out)\.DeQue"]))


def races(source, code):
    done, past, found = {pipe: set() for pipe in ("S", "V", "MTE2", "MTE3")}, [], []
    for match in STATEMENT.finditer(code):
        if match[0] not in BY_CODE:
            first, second = {"in": ("MTE2", "V"), "out": ("V", "MTE3")}.get(match[3], match.group(1, 2))
            done[second] |= done[first] | {call for call in past if CALLS[call][0] == first}
            continue
        call = BY_CODE[match[0]]
        pipe, writes, reads = CALLS[call]
        for earlier in past:
            other, wrote, read = CALLS[earlier]
            if other != pipe and (wrote in (writes, reads) or read == writes) and earlier not in done[pipe] | done["S"]:
                found.append(source.hazard(PIPE_RACE, call, earlier, **{"from": other, "to": pipe}))
        past.append(call)
    return found


def search(kernel):
    source = Snippet(kernel)
    backend = ScriptedBackend(source.files, lambda run: passing(*races(source, run.code)))
    situation = Situation(source.program, Evidence(case_of(), failing(*races(source, compact(kernel)))))
    candidates = list(fewest_events(backend, situation, Budget(60)))
    assert all(not races(source, source.patched(candidate)) for candidate in candidates[-1:])
    return source, candidates


def events_in(code):
    return re.findall(r"WaitFlag<HardEvent::(\w+)>", code)


def test_one_event_serves_two_races():
    source, (candidate,) = search(kernel_with(LOAD_A, LOAD_B, STEP_A, STEP_B))
    assert events_in(source.patched(candidate)) == ["MTE2_V"]
    assert candidate.location == source.line(STEP_A)


def test_races_that_a_chain_of_events_orders_get_none_of_their_own():
    source, (candidate,) = search(kernel_with(LOAD_A, STEP_A, STORE, RELOAD))
    assert events_in(source.patched(candidate)) == ["MTE2_V", "V_MTE3", "MTE3_MTE2"]


def test_a_wait_stays_outside_a_loop_that_does_not_need_it():
    source, (candidate,) = search(kernel_with(LOAD_A, "for (int i = 0; i < n; i++) {", STEP_A, "}"))
    assert source.writes(candidate, "WaitFlag<HardEvent::MTE2_V>(EVENT_ID0); for (")


def test_tensors_that_skip_their_queue_get_it_and_no_flags():
    kernel = kernel_with(LOAD_A, LOAD_B, STEP_A, STEP_B)
    kernel = kernel.replace("TPipe pipe;", "TPipe pipe; TQue<TPosition::VECIN, 2> in;")
    source, (candidate,) = search(re.sub(r"[ab]Buf\.Get", "in.AllocTensor", kernel))
    assert source.writes(candidate, LOAD_A, "in.EnQue(a); a = in.DeQue<float>();", LOAD_B, "in.EnQue(b);")
    assert not events_in(source.patched(candidate))
    assert str(candidate.change) == "Pass `a` and `b` through EnQue and DeQue."


def test_the_helper_comes_first_and_plain_flags_are_the_fallback():
    helper = "template <HardEvent e> void Meet() { SetFlag<e>(EVENT_ID0); WaitFlag<e>(EVENT_ID0); }"
    source, (by_helper, plain) = search(kernel_with(LOAD_A, STEP_A, constants=helper))
    assert source.writes(by_helper, LOAD_A, "Meet<HardEvent::MTE2_V>();", STEP_A)
    assert events_in(source.patched(plain)) == ["MTE2_V"]


def test_code_without_a_race_gets_nothing():
    assert search(kernel_with(LOAD_A, STEP_B))[1] == []
