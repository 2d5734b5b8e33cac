"""An event is written with the kernel's own helper, or else in the way of its own flags."""

import pytest
from ascend_precision.core.pipes import Event, Pipe
from ascend_precision.instrument.rewrite.events import event_lines, queue_lines
from support.scripted_backend import KERNEL, program_of

FETCH = "int32_t id = static_cast<int32_t>(GetTPipePtr()->FetchEventID(e));"
PAIR = "SetFlag<e>(id); WaitFlag<e>(id);"
PLAIN = ["SetFlag<HardEvent::V_MTE3>(EVENT_ID0);", "WaitFlag<HardEvent::V_MTE3>(EVENT_ID0);"]


def store_in(top="", body="", members="", bottom="", using="using namespace AscendC;", header=None):
    text = f"{using}\n{top}\nclass Kernel {{\nvoid Run() {{\n{body}\nStore(y, a);\n}}\n{members}\n}};\n{bottom}\n"
    program = program_of({KERNEL: text} | ({"op/op_kernel/common.h": header} if header else {}))
    return program, next(call for call in program.kernel_calls if call.name == "Store")


def lines_for(event=None, **parts):
    program, store = store_in(**parts)
    return event_lines(program, event or Event(Pipe.V, Pipe.MTE3), store.node.statement, [], program)


@pytest.mark.parametrize(
    ("helper", "calls"),
    [
        (f"template <HardEvent e> __aicore__ inline void Meet() {{ {FETCH} {PAIR} }}", ["Meet<HardEvent::V_MTE3>();"]),
        (
            "template <HardEvent e> void Meet(HardEvent again) "
            f"{{ auto id = GetTPipePtr()->FetchEventID(again); {PAIR} }}",
            ["Meet<HardEvent::V_MTE3>(HardEvent::V_MTE3);"],
        ),
        (f"template <HardEvent e> void Meet(event_t id) {{ {PAIR} }}", ["Meet<HardEvent::V_MTE3>(EVENT_ID0);"]),
        (
            f"template <HardEvent e> void Meet(TPipe& pipe) {{ auto id = pipe.FetchEventID(e); {PAIR} }}",
            ["Meet<HardEvent::V_MTE3>(*GetTPipePtr());"],
        ),
        (
            "void Other() { SetFlag<HardEvent::V_S>(0); WaitFlag<HardEvent::V_S>(0); }\n"
            "void Done() { SetFlag<HardEvent::V_MTE3>(0); /* if busy */ WaitFlag<HardEvent::V_MTE3>(0); }",
            ["Done();"],
        ),
        (
            "void Done() { set_flag(PIPE_V, PIPE_MTE3, EVENT_ID1); wait_flag(PIPE_V, PIPE_MTE3, EVENT_ID1); }",
            ["Done();"],
        ),
        (
            "template <pipe_t a, pipe_t b> void Meet() { set_flag(a, b, EVENT_ID0); wait_flag(a, b, EVENT_ID0); }",
            ["Meet<PIPE_V, PIPE_MTE3>();"],
        ),
        (
            f"namespace tools {{ template <HardEvent e> void Meet() {{ {FETCH} {PAIR} }} }}",
            ["tools::Meet<HardEvent::V_MTE3>();"],
        ),
        (
            "#define MEET(e) do { \\\n SetFlag<HardEvent::e>(EVENT_ID0); \\\n WaitFlag<HardEvent::e>(EVENT_ID0); \\\n"
            "} while (0)",
            ["MEET(V_MTE3);"],
        ),
        (
            "#define POST(a, b, i) SetFlag<HardEvent::a##_##b>((i))\n"
            "#define AWAIT(a, b, i) WaitFlag<HardEvent::a##_##b>((i))",
            ["POST(V, MTE3, EVENT_ID0);", "AWAIT(V, MTE3, EVENT_ID0);"],
        ),
    ],
)
def test_a_helper_is_known_by_its_body(helper, calls):
    assert lines_for(top=helper) == calls


def test_a_method_and_a_header_are_in_reach():
    helper = f"template <HardEvent e> void Meet() {{ {FETCH} {PAIR} }}"
    assert lines_for(members=helper) == lines_for(header=helper) == ["Meet<HardEvent::V_MTE3>();"]


@pytest.mark.parametrize(
    "parts",
    [
        {"top": "template <HardEvent e> void SyncFunc() { PipeBarrier<PIPE_ALL>(); }"},
        {"top": f"template <HardEvent e> void Meet(int id) {{ {PAIR} Flush(); }}"},
        {"top": f"template <HardEvent e> void Meet(int id) {{ if (id) {{ {PAIR} }} }}"},
        {"top": "template <HardEvent e> void Meet(int id) { WaitFlag<e>(id); SetFlag<e>(id); }"},
        {"top": "template <HardEvent e> void Post(int id) { SetFlag<e>(id); }"},
        {"top": f"class Other {{ template <HardEvent e> void Meet(int id) {{ {PAIR} }} }};"},
        {"bottom": f"template <HardEvent e> void Meet(int id) {{ {PAIR} }}"},
    ],
    ids=["only the name", "does more", "conditional", "reversed", "one half", "another class", "defined later"],
)
def test_a_look_alike_is_no_helper(parts):
    assert lines_for(**parts) == PLAIN


def test_intrinsics_are_answered_with_intrinsics():
    body = "set_flag(PIPE_V, PIPE_MTE3, EVENT_ID0); pipe_barrier(PIPE_V);"
    assert lines_for(body=body) == [f"{call}(PIPE_V, PIPE_MTE3, EVENT_ID1);" for call in ("set_flag", "wait_flag")]
    assert lines_for(Event(Pipe.MTE2, Pipe.MTE2), body=body) == ["pipe_barrier(PIPE_MTE2);"]


def test_an_id_is_fetched_as_the_kernel_fetches_its_own():
    body = "auto ready = GetTPipePtr()->FetchEventID(AscendC::HardEvent::V_S); AscendC::SetFlag<HardEvent::V_S>(ready);"
    assert lines_for(body=body)[:2] == [
        "auto eventVToMte3 = GetTPipePtr()->FetchEventID(AscendC::HardEvent::V_MTE3);",
        "AscendC::SetFlag<AscendC::HardEvent::V_MTE3>(eventVToMte3);",
    ]


def test_fixed_ids_beside_queues_stay_clear_of_the_low_ones():
    lines = lines_for(body="queue.EnQue(a); SetFlag<HardEvent::V_S>(EVENT_ID0);")
    assert lines == [line.replace("ID0", "ID5") for line in PLAIN]


@pytest.mark.parametrize(
    ("body", "lines"),
    [
        ("LocalTensor<T> a = out.AllocTensor<T>();", ["out.EnQue(a);", "a = out.DeQue<T>();"]),
        (
            "auto a = this->out.template AllocTensor<T>();",
            ["this->out.EnQue(a);", "a = this->out.template DeQue<T>();"],
        ),
        ("LocalTensor<T> a = out.AllocTensor<T>(); out.EnQue(a);", []),
        ("const LocalTensor<T> a = out.AllocTensor<T>();", []),
        ("LocalTensor<T> a = out.DeQue<T>();", []),
        ("LocalTensor<T> a = spare.Get<T>();", []),
    ],
)
def test_only_a_tensor_that_skips_its_queue_is_handed_over(body, lines):
    program, store = store_in(body=body, members="TQue<TPosition::VECOUT, 1> out; TBuf<> spare;")
    assert queue_lines(program, store.arguments[1]) == lines


def test_an_id_that_a_macro_is_given_is_in_use():
    lines = lines_for(body="POST(V, MTE3, EVENT_ID0); POST(MTE3, V, EVENT_ID1);")
    assert lines == [line.replace("ID0", "ID1") for line in PLAIN]
