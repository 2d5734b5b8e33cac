"""Each rule on a mistake and on a valid look-alike, and what the review makes of their matches."""

import re

import pytest
from ascend_precision.core.finding import Finding, Location
from ascend_precision.core.kinds.arithmetic import APPROXIMATION
from ascend_precision.core.messages import say
from ascend_precision.core.signature import Mark
from ascend_precision.phases.review.review import Observed, rule_modules
from support.axpy import CASTS, FOLDER, RELEASE, files, reviewed
from support.projects import ROOT

WRONG_ORDER = "Muls(b, b, alpha, n);\nAdd(a, a, b, n);"
UNSCALED = "DataCopyPad(y, yGm[tile], params, pad);"


def states(review):
    return {item.rule: item.state for item in review.checklist}


def line_of(contents, finding):
    return contents[finding.location.file.removeprefix(FOLDER + "/")].split("\n")[finding.location.line - 1]


def test_a_correct_operator_is_clear_on_every_item(tmp_path):
    review = reviewed(tmp_path, files())
    assert review.findings == []
    assert set(states(review).values()) == {"clear"}
    assert review.formulas == {"kernel": "x * alpha + y", "design": "alpha * x + y"}


@pytest.mark.parametrize("rule", rule_modules())
def test_a_rule_tells_its_mistake_from_a_look_alike_under_any_names(rule, tmp_path):
    part, mistake, look_alike, soc = rule_modules()[rule].RULE.example
    before = reviewed(tmp_path, contents := files(**{part: mistake}), soc=soc)
    assert states(before)[rule] == "suspect"
    assert states(reviewed(tmp_path, files(**{part: look_alike}), soc=soc))[rule] == "clear"

    names = ["tileLength", "tile", "share", "total", "start", "length", "n", "blocks", "cores", "ubSize", "xQueue"]
    pattern = re.compile(rf"\b({'|'.join(names)})\b")
    renamed = {path: pattern.sub(lambda m: f"v{names.index(m[1])}", text) for path, text in contents.items()}
    after = reviewed(tmp_path, renamed, soc=soc)
    assert [(f.rule, f.location) for f in before.findings] == [(f.rule, f.location) for f in after.findings]


def test_a_buffer_that_is_freed_before_it_is_read_is_reused_without_an_event(tmp_path):
    findings = reviewed(tmp_path, files(widen=f"{RELEASE}\n{CASTS}")).findings
    assert {finding.rule for finding in findings} == {"unordered-buffer"}
    assert "V_MTE2" in str(findings[0].message)


@pytest.mark.parametrize(("opening", "state"), [("", "suspect"), ("auto cos = b;", "clear")])
def test_a_tensor_may_bear_the_name_of_a_function_of_the_c_library(tmp_path, opening, state):
    contents = files(arithmetic=f"{opening}\nMuls(a, a, alpha * cos(0), n);\nAdd(a, a, b, n);")
    assert states(reviewed(tmp_path, contents))["refused-on-device"] == state


def test_a_wrong_formula_is_blamed_on_its_step(tmp_path):
    contents = files(arithmetic="Muls(a, a, alpha, n);\nSub(a, a, b, n);")
    (finding,) = reviewed(tmp_path, contents).findings
    assert line_of(contents, finding) == "Sub(a, a, b, n);"
    assert "x * alpha - y" in str(finding.message)


def test_the_formula_may_come_from_a_chinese_design_or_from_the_test(tmp_path):
    design = "# 设计\n\n## 计算公式\n\n$$z = \\text{alpha} \\cdot x + y$$\n".encode("gbk")
    assert states(reviewed(tmp_path, files(arithmetic=WRONG_ORDER) | {"design.md": design}))["formula-mismatch"] == (
        "suspect"
    )
    contents = files(arithmetic=WRONG_ORDER) | {"design.md": "# axpy\n"}
    assert states(reviewed(tmp_path, contents))["formula-mismatch"] == "not-checked"
    contents["register.cpp"] = 'TORCH_LIBRARY_IMPL(npu, PrivateUse1, m) { m.impl("axpy", axpy); }'
    contents["test/test_axpy.py"] = (
        "def test(p, q):\n    got = torch.ops.npu.axpy(p.npu(), q.npu(), 0.5)\n"
        "    torch.testing.assert_close(got.cpu(), (p.float() * 0.5 + q).half())\n"
    )
    assert states(reviewed(tmp_path, contents))["formula-mismatch"] == "suspect"


@pytest.mark.parametrize(("step", "state"), [("Exp(b, b, m);", "suspect"), ("Mul(b, b, b, m);", "clear")])
def test_zeros_that_pad_a_load_are_followed_to_the_sum(step, state, tmp_path):
    contents = files(
        load="int64_t m = (n + 15) / 16 * 16;\nDataCopyPadExtParams<half> zeros{true, 0, (uint8_t)(m - n), 0};\n"
        "DataCopyPad(y, yGm[tile * tileLength], params, zeros);",
        widen=f"{CASTS.replace('y, RoundMode::CAST_NONE, n', 'y, RoundMode::CAST_NONE, m')}\n{RELEASE}",
        arithmetic=f"{step}\nReduceSum(work, b, work, m);",
    )
    assert states(reviewed(tmp_path, contents))["reduces-padding"] == state


def test_a_formula_is_not_mended_by_dropping_its_guard_against_overflow(tmp_path):
    steps = (
        "ReduceMax(work, a, work, n);\nAdds(b, a, -work.GetValue(0), n);\nExp(c, b, n);\nReduceSum(work, c, work, n);\n"
        "Ln(work, work, 1);\nAdds(a, a, -work.GetValue(0), n);"
    )
    contents = files(
        buffers="pipe.InitBuffer(bBuffer, 2 * tileLength * sizeof(float));",
        arithmetic=f"LocalTensor<float> c = b[tileLength];\n{steps}",
        split="int64_t share = x.size(-1), blocks = total / share;",
        tile="int64_t tileLength = 4096;",
    ) | {"design.md": "## Formula\n\nz = log_softmax(x, dim=-1)\n"}
    (finding,) = (f for f in reviewed(tmp_path, contents).findings if f.rule == "formula-mismatch")
    assert line_of(contents, finding) == "Adds(a, a, -work.GetValue(0), n);"


def test_a_gap_between_cores_comes_with_a_size_that_shows_it(tmp_path):
    split = "int64_t share = total < cores ? 1 : total / cores, blocks = total < cores ? total : cores;"
    contents = files(split=split)
    finding = next(f for f in reviewed(tmp_path, contents).findings if f.rule == "core-coverage")
    rows, columns, first, last = map(
        int, re.search(r"\[(\d+), (\d+)\].*elements (\d+) to (\d+)", str(finding.message)).groups()
    )
    assert line_of(contents, finding) == split
    assert (first, last) == (rows * columns // 48 * 48, rows * columns - 1)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "gbk"])
@pytest.mark.parametrize("newline", ["\n", "\r\n"])
def test_encodings_and_line_ends_change_nothing(encoding, newline, tmp_path):
    # In GBK the last character of this comment ends in a backslash.
    contents = files(load=f"// 搬入輸入，功能亂碶乗\n{UNSCALED}")  # noqa: RUF001
    saved = {path: text.replace("\n", newline).encode(encoding) for path, text in contents.items()}
    expected = reviewed(tmp_path, files(load=f"// load\n{UNSCALED}"))
    assert expected.findings
    assert reviewed(tmp_path, saved) == expected


@pytest.mark.parametrize(
    ("load", "is_silenced"),
    [
        (f"{UNSCALED}  // ascend-precision: ignore[offset-not-scaled]", True),
        (f"// ascend-precision: ignore[zero-tail, offset-not-scaled]\n{UNSCALED}", True),
        (f"{UNSCALED}  // ascend-precision: ignore[zero-tail]", False),
        (f"int k = 0;  // ascend-precision: ignore[offset-not-scaled]\n{UNSCALED}", False),
    ],
)
def test_a_comment_silences_one_rule_on_one_line(load, is_silenced, tmp_path):
    review = reviewed(tmp_path, files(load=load))
    assert ("offset-not-scaled" not in {finding.rule for finding in review.findings}) == is_silenced
    assert any("silenced" in str(note) for note in review.notes) == is_silenced


def test_what_cannot_be_parsed_is_named_and_the_rest_reviewed(tmp_path):
    contents = files(load=UNSCALED, buffers="pipe.InitBuffer(bBuffer, @ # );")
    review = reviewed(tmp_path, contents)
    line = contents["op_kernel/axpy.cpp"].split("\n").index("pipe.InitBuffer(bBuffer, @ # );") + 1
    assert f"line {line} could not be parsed" in str(review.notes[0])
    assert states(review)["offset-not-scaled"] == "suspect"
    assert states(review)["core-coverage"] == "not-checked"


def test_gbk_in_the_code_that_a_finding_quotes_is_shown_as_text(tmp_path):
    contents = files(load="DataCopyPad(y, yGm[/* 第几块 */ tile], params, pad);")
    review = reviewed(tmp_path, {path: text.encode("gbk") for path, text in contents.items()})
    finding = next(finding for finding in review.findings if finding.rule == "offset-not-scaled")
    assert "`yGm[/* 第几块 */ tile]`" in str(finding.message)


def test_a_call_with_too_few_operands_has_no_formula(tmp_path):
    review = reviewed(tmp_path, files(arithmetic="Mul(a, a, n);"))
    assert (states(review)["formula-mismatch"], review.formulas) == ("not-checked", {})


def test_a_run_dismisses_or_bears_out_a_suspect(tmp_path):
    contents = files(arithmetic="Reciprocal(b, b, n);\nMul(a, a, b, n);")
    quiet = reviewed(tmp_path, contents, Observed({Mark.TAIL_ONLY}, []))
    assert states(quiet)["approximate-instruction"] == "dismissed"
    assert "approximate-instruction" not in {finding.rule for finding in quiet.suspects}

    line = contents["op_kernel/axpy.cpp"].split("\n").index("Reciprocal(b, b, n);") + 1
    seen = Finding(APPROXIMATION, "error", Location(f"{FOLDER}/op_kernel/axpy.cpp", line), say("An estimate."))
    assert reviewed(tmp_path, contents, Observed(set(), [seen])).findings[0].rule == "approximate-instruction"
    cut_short = reviewed(tmp_path, contents, Observed(set(), [], finished=False))
    assert states(cut_short)["approximate-instruction"] == "suspect"


def test_the_manual_lists_every_rule():
    listed = re.findall(r"^\| \w+ \| `([\w-]+)` \| (.*) \|$", (ROOT / "docs/review.md").read_text("utf-8"), re.M)
    assert listed == [(name, str(module.RULE.item)) for name, module in rule_modules().items()]


@pytest.mark.parametrize(
    ("value", "state"),
    [
        ("n & 1 == 0", "suspect"),
        ("(n & 1) == 0", "clear"),
        ("n > 2 & n != 4", "clear"),
        ("1.0f / alpha < 1e-6f ? 1e-6f : alpha", "suspect"),
        ("total / share > 0 ? share : total", "clear"),
        ("total / share == 0 ? 0 : share", "clear"),
    ],
)
def test_only_an_expression_that_cannot_be_meant_lacks_brackets(tmp_path, value, state):
    contents = files(arithmetic=f"float gain = {value};\nMuls(a, a, gain, n);\nAdd(a, a, b, n);")
    assert states(reviewed(tmp_path, contents))["operator-precedence"] == state


@pytest.mark.parametrize(
    ("use", "state"),
    [("int64_t rounded = AlignUp(total, unit);", "suspect"), ("GatherMask(a, b, 1, false, 0, {}, unit);", "clear")],
)
def test_a_variable_is_read_by_a_call_whose_result_is_used(tmp_path, use, state):
    contents = files(buffers=f"pipe.InitBuffer(bBuffer, tileLength * 4);\nuint64_t unit;\n{use}\nunit = 8;")
    assert states(reviewed(tmp_path, contents))["read-before-set"] == state
