"""What a run of `debug` leaves behind, and taking its patch back."""

import json
import threading
from html.parser import HTMLParser

import ascend_precision
import pytest
from markdown_it import MarkdownIt
from support.projects import Project

OP = "squared_diff"
HOSTILE = "</pre><script>alert(1)</script> ``` <img src=x onerror=y> {{ 7 * 7 }} 注释"


class Page(HTMLParser):
    def __init__(self, html):
        super().__init__()
        self.tags, self.text = [], ""
        self.feed(html)

    def handle_starttag(self, tag, attributes):
        self.tags.append((tag, dict(attributes)))

    def handle_data(self, data):
        self.text += data

    def of_class(self, name):
        return [attributes for _, attributes in self.tags if attributes.get("class") == name]


@pytest.fixture(scope="module")
def raced(tmp_path_factory):
    """Through the API, on a thread of its own."""
    project, found = Project(tmp_path_factory.mktemp("raced") / "project"), []
    project.edit(project.kernel(OP), "Sub(y, a, b, count);", f"Sub(y, a, b, count);  // {HOSTILE}")
    project.test_file(OP).rename(project.test_file(OP).with_name("test_<b>*x*|[y](z).py"))
    before = project.snapshot()
    thread = threading.Thread(target=lambda: found.append(ascend_precision.debug(OP, project=project.root, apply=True)))
    thread.start()
    thread.join()
    return project, before, found[0]


def test_a_run_with_a_race_is_reported_and_can_be_taken_back(raced):
    project, before, result = raced
    assert isinstance(result, ascend_precision.Diagnosis)
    assert (bool(result), result.status, result.verification) == (True, "fixed", "verified")
    assert (result.findings[0].kind, result.findings[0].confirmed) == ("missing-sync", True)
    saved = {purpose: (project.root / path).read_text() for purpose, path in result.files.items()}
    assert (json.loads(saved["json"]), saved["patch"]) == (result.json, result.patch)

    html, markdown = Page(saved["html"]), Page(MarkdownIt("gfm-like", {"linkify": False}).render(saved["markdown"]))
    for page in (html, markdown):
        assert HOSTILE in page.text
        assert "test_<b>*x*|[y](z).py" in page.text
        assert not {"script", "img", "b", "em", "a", "link"} & {tag for tag, _ in page.tags}
        assert all(heading in page.text for heading in ("Root cause", "Patch", "Verification", "Lessons"))
    # Both ends of the race, as written and as run; and 200003 elements in shares of 4352.
    assert (len(html.of_class("racing")), "MTE3_V" in html.text) == (4, True)
    assert [mark["title"] for mark in html.of_class("core")] == [f"core {core}, tile 0" for core in range(46)]

    patched = project.kernel(OP).read_bytes()
    project.kernel(OP).write_bytes(patched + b"// mine\n")
    assert "has changed since" in project.report("undo", OP)["reason"]
    project.kernel(OP).write_bytes(patched)
    assert project.report("undo")["exit"] == 0
    assert project.snapshot() == before
    assert project.report("undo")["exit"] == 2
    record = project.root / ".ascend-precision" / OP / "applied.json"
    for text, said in (('{"format": 2}', "Upgrade"), ('{"format": 1, "patc', "damaged")):
        record.write_text(text)
        assert said in project.report("undo")["reason"]


@pytest.mark.slow
def test_an_overrun_is_drawn_in_the_layout_of_ub(project):
    sized = "pipe.InitBuffer(xQueue, BUFFER_NUM, TILE_LENGTH * sizeof(float));"
    project.mended().edit(project.kernel("leaky_gate"), sized, sized.replace(" * sizeof(float)", ""))
    result = ascend_precision.debug("leaky_gate", project=project.root)
    assert not result
    assert "InitBuffer(xQueue" in project.line(vars(result.findings[0]))
    page = Page((project.root / result.files["html"]).read_text())
    # Two slots for each of three queues: the first of 1024 bytes, and the others of 4096.
    assert [bar["title"] for bar in page.of_class("step")] == [
        f"from byte {address}" for address in (0, 1024, 2048, 6144, 10240, 14336)
    ]
