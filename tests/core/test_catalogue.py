"""Every message has its Chinese, and that can be filled with the same values."""

import re
import runpy
import string

import pytest
from ascend_precision.core.language import Preference, filled, paragraphs_of
from support.projects import ROOT

TOOL = runpy.run_path(str(ROOT / "docs/generate_catalogue.py"))
CATALOGUE = TOOL["read_catalogue"]()
ENTRIES = [
    (entry.id[1], entry.string[0], entry) if entry.pluralizable else (entry.id, entry.string, entry)
    for entry in CATALOGUE
    if entry.id
]


def fields(template):
    return {field[1:] for field in string.Formatter().parse(template) if field[1] is not None}


def test_no_message_lacks_its_translation():
    assert set(TOOL["messages"]()) ^ {entry.id for _, _, entry in ENTRIES} == set(), "run `make docs`"
    assert [english for english, chinese, _ in ENTRIES if not chinese] == []


def test_the_compiled_catalogue_is_current():
    assert TOOL["compiled"](CATALOGUE) == TOOL["MO_FILE"].read_bytes(), "run `make docs`"


def test_a_translation_takes_the_same_values_in_the_same_formats():
    templates = [entry for entry in ENTRIES if entry[2].auto_comments[0].endswith((".py", ".jinja", "click"))]
    assert [english for english, chinese, _ in templates if fields(english) != fields(chinese)] == []


def test_a_translation_keeps_options_and_code():
    def kept(text):
        return {*re.findall(r"(?<![\w-])--[a-z][a-z-]+", text), *re.findall(r"`[^`]+`", " ".join(text.split()))}

    prose = [(english, chinese) for english, chinese, _ in ENTRIES if not english.startswith("```")]
    assert [english for english, chinese in prose if any(part not in chinese for part in kept(english))] == []


def test_a_sentence_is_not_left_in_english():
    def is_prose(text):
        return len(re.findall(r"\b[a-z]{3,}\b", re.sub(r"\{.*?\}|`.*?`", "", text))) > 2

    assert [english for english, chinese, _ in ENTRIES if is_prose(english) and chinese.isascii()] == []


def test_source_code_in_a_document_is_no_message():
    document = "# Title\n\nOne\ntwo.\n\n```cpp\nint a;\n\nint b;\n```\n\n```text\nFAIL\n\nCause\n```\n"
    assert paragraphs_of(document) == ["# Title", "One\ntwo.", "```text\nFAIL\n\nCause\n```"]


@pytest.mark.parametrize(
    ("environment", "given", "prose", "json"),
    [
        ({}, None, "en", "en"),
        ({"LANG": "zh_CN.UTF-8"}, None, "zh", "en"),
        ({"LANG": "zh_CN.UTF-8", "LC_ALL": "C"}, None, "en", "en"),
        ({"LANG": "zh_CN.UTF-8"}, "en", "en", "en"),
        ({"LANG": "de_DE.UTF-8"}, "zh", "zh", "zh"),
    ],
)
def test_prose_follows_the_locale_and_json_only_the_option(monkeypatch, environment, given, prose, json):
    for name in ("LANGUAGE", "LC_ALL", "LC_MESSAGES", "LANG"):
        monkeypatch.setenv(name, environment.get(name, ""))
    preference = Preference()
    preference.choose(given)
    assert (preference.prose, preference.json) == (prose, json)


@pytest.mark.parametrize(
    ("template", "value", "sentence"),
    [
        ("写出是 {value} 的", "核 47", "写出是核 47 的"),
        ("写出是{value}的", "GM", "写出是 GM 的"),
        ("写出是 {value} 的", "文件 名.cpp 一", "写出是文件 名.cpp 一的"),
        ("误差 {value:.1f}。", 0.25, "误差 0.2。"),
        ("It is {value} here", "核", "It is 核 here"),
    ],
)
def test_a_value_gets_a_space_only_between_chinese_and_latin(template, value, sentence):
    assert filled(template, {"value": value}) == sentence
