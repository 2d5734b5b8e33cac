import pickle

import pytest
from ascend_precision.core.language import worded_in
from ascend_precision.core.messages import NOTHING, Template, listed, say, say_count, sentences, verbatim


def test_values_are_worded_with_their_formats():
    inner = say("core {core}", core=3)
    assert str(say("On {where}, {share:.0%} are wrong.", where=inner, share=0.25)) == "On core 3, 25% are wrong."


@pytest.mark.parametrize(("count", "text"), [(0, "0 tests fail"), (1, "1 test fails"), (2, "2 tests fail")])
def test_a_count_chooses_the_wording(count, text):
    assert str(say_count("{count} test fails", "{count} tests fail", count)) == text


def test_braces_in_users_text_stay_text():
    code = "DataCopyParams{1, {len}, 0, 0}"
    assert str(sentences(say("`{code}` is wrong.", code=code), verbatim(code))) == f"`{code}` is wrong. {code}"


def test_a_template_need_not_use_all_its_values():
    assert str(Template("{api} overruns.")(api="Add", core=1)) == "Add overruns."


def test_empty_messages_are_false_and_are_left_out_of_lists():
    assert not NOTHING and not verbatim("") and not listed([])
    assert str(listed([say("x"), NOTHING, 0, verbatim("")])) == "x, 0"


def test_a_message_keeps_the_values_that_it_was_made_with():
    shape = [2, 3]
    message = say("{shape} fails", shape=shape)
    shape.append(4)
    assert pickle.loads(pickle.dumps(message)) == verbatim("[2, 3] fails")


def test_logic_cannot_read_a_message():
    message = say("The kernel crashed.")
    assert message != "The kernel crashed."
    with pytest.raises(TypeError):
        _ = "crashed" in message


def test_a_message_is_worded_when_it_is_shown_and_its_values_are_not_translated():
    message = say("Running the tests {where}", where=say("on the emulator"))
    with worded_in("zh"):
        assert "仿真器" in str(message) and "tests" not in str(message)
        assert str(verbatim("on the emulator")) == "on the emulator"
        assert {message: 1}[verbatim("Running the tests on the emulator")]
    assert str(message) == "Running the tests on the emulator"


def test_a_list_in_chinese_has_its_punctuation_unless_it_is_code():
    with worded_in("zh"):
        assert str(listed([say("on the emulator"), "x"])).endswith("\uff0cx")
        assert str(listed(["x", 2])) == "x, 2"
