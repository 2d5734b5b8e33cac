"""AscendC's dialect, and files in other encodings, as trees."""

import pytest
from ascend_precision.instrument.cpp.byte_view import byte_view, bytes_of, is_utf8, readable
from ascend_precision.instrument.cpp.launches import launches_in
from ascend_precision.instrument.cpp.syntax import MisreadSource, parse


@pytest.mark.parametrize("encoding", ["utf-8", "gbk"])
def test_the_byte_view_keeps_every_byte_and_is_read_as_text(encoding):
    data = "f(); // 搬入数据".encode(encoding)
    assert len(byte_view(data)) == len(data)
    assert bytes_of(byte_view(data)) == data
    assert readable(byte_view(data)) == "f(); // 搬入数据"
    assert is_utf8(data) == (encoding == "utf-8")


def test_a_gbk_character_that_ends_in_a_backslash_does_not_swallow_the_next_line():
    data = "void g() {\n// 乗\nf();\n}".encode("gbk")
    assert b"\\\n" in data
    assert [(call.name, call.node.location.line) for call in parse("k.cpp", data).root.calls()] == [("f", 3)]


def test_qualifiers_and_tiling_macros_are_parsed():
    data = (
        b"BEGIN_TILING_DATA_DEF(Tiling)\nTILING_DATA_FIELD_DEF(uint32_t, total);\nEND_TILING_DATA_DEF;\n"
        b"__global__ __aicore__ void k(__gm__ half* x) { if ASCEND_IS_AIV { q.template DeQue<half>(); } }"
    )
    root = parse("k.cpp", data).root
    assert root.find("ERROR") == []
    assert [field["declarator"].name for field in root.find("field_declaration")] == ["total"]


def test_tiling_fields_need_no_semicolons():
    data = (
        b"BEGIN_TILING_DATA_DEF(Tiling)\nTILING_DATA_FIELD_DEF(uint32_t, total)\nTILING_DATA_FIELD_DEF(float, gain)\n"
        b"TILING_DATA_FIELD_DEF_ARR(int32_t, (2 * AXES), sizes)\nEND_TILING_DATA_DEF"
    )
    fields = parse("tiling.h", data).root.find("field_declaration")
    assert [field["declarator"].name for field in fields] == ["total", "gain", "sizes"]


@pytest.mark.parametrize(
    "launch",
    [
        "add<<<blocks, nullptr, stream>>>(x, y)",
        "EXEC_KERNEL_CMD(add, blocks, x, y)",
        "aclrtlaunch_add(blocks, stream, x, y)",
        "ACLRT_LAUNCH_KERNEL(add)(blocks, stream, x, y)",
    ],
)
def test_each_spelling_of_a_launch(launch):
    (found,) = launches_in(parse("h.cpp", f"void h() {{ {launch}; }}".encode()).root)
    assert (found.kernel, found.blocks.text, [node.text for node in found.arguments]) == ("add", "blocks", ["x", "y"])


def test_a_missing_part_is_a_misreading_with_its_line():
    (statement,) = parse("k.cpp", b"void g() {\nif (c) f();\n}").root.find("if_statement")
    assert statement.get("alternative") is None
    with pytest.raises(MisreadSource, match=r"k\.cpp:2"):
        statement["alternative"]


def test_a_name_may_be_chinese():
    (definition,) = parse("a.cpp", "void 读入(int 个数) { f(个数); }".encode()).root.find("function_definition")
    assert [readable(node.text) for node in definition.find("identifier")] == ["读入", "个数", "f", "个数"]
