"""The product in Chinese."""

import json
import re

import pytest
from rich.cells import cell_len

OP = "leaky_gate"
LOCALE = {"LANGUAGE": "zh_CN"}
CHINESE = re.compile(r"[\u4e00-\u9fff]")
# No code, name or option has two of these words in a row.
ENGLISH = re.compile(r"\b(the|of|is|and|with|not|to|in|no|an?) (the|[a-z]{3,})\b", re.IGNORECASE)


def english_in(text):
    prose = [line for line in text.splitlines() if not re.match(r"[ >+-]+\d+ \||[-+ ]    ", line)]
    return [line for line in prose if ENGLISH.search(line)]


def test_debug_under_a_chinese_locale(project):
    done = project.run("debug", OP, "--verbose", **LOCALE)
    assert (done.returncode, english_in(done.stdout + done.stderr)) == (1, [])
    assert "leaky_gate.cpp:40: " in done.stdout
    saved = project.root / ".ascend-precision" / OP
    assert '<html lang="zh">' in (saved / "report.html").read_text()
    assert english_in((saved / "report.md").read_text()) == []
    report = json.loads((saved / "report.json").read_text())
    assert not CHINESE.search(json.dumps(report, ensure_ascii=False))

    table = [line for line in done.stdout.splitlines() if "MERE  " in line or "test_leaky_gate[(" in line[40:]][:5]
    assert len({cell_len(re.match(r" +\S+ +", line)[0]) for line in table}) == 1


def test_json_prose_is_chinese_only_if_asked_for(project):
    english, chinese = project.report("review", OP, **LOCALE), project.report("review", OP, "--lang", "zh")
    assert english == project.report("review", OP)
    assert CHINESE.search(chinese["summary"]) and CHINESE.search(chinese["findings"][0]["message"])
    keys = ("kind", "severity", "rule", "file", "line")
    assert [[one[key] for key in keys] for one in chinese["findings"]] == [
        [one[key] for key in keys] for one in english["findings"]
    ]


@pytest.mark.parametrize(
    "words",
    [
        "--help",
        "debug --help",
        "inspect",
        "verify --timeout x",
        "review no_such_operator",
        "review --explain",
        "review --explain unaligned-tail",
        "cases",
        "cases tail-tile-misalign",
        "doctor",
        "skill",
    ],
)
def test_help_errors_and_documents(project, words):
    done = project.run(*words.split(), "--lang", "zh")
    text = done.stdout + done.stderr
    assert CHINESE.search(text)
    assert english_in(text) == []
    if "--help" in words:
        assert max(map(cell_len, text.splitlines())) <= 100
