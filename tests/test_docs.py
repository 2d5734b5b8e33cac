"""The generated parts of the docs are current, and their links lead somewhere."""

import re
import shutil
import subprocess
import sys

import pytest
from support.projects import ROOT

PAGES = [*sorted(ROOT.glob("*.md")), *sorted((ROOT / "docs").glob("*.md"))]


@pytest.mark.parametrize(
    ("generator", "page", "entry"),
    [("generate_checks.py", "checks.md", "`missing-sync`"), ("generate_options.py", "commands.md", "`--apply`")],
)
def test_a_generated_section_is_current(tmp_path, generator, page, entry):
    docs = shutil.copytree(ROOT / "docs", tmp_path / "docs")
    current = (docs / page).read_text()
    emptied = re.sub(r"(?s)(writes the text\. -->).*(<!-- End)", r"\1\2", current)
    assert f"| {entry} |" in current and emptied != current
    (docs / page).write_text(emptied)
    subprocess.run([sys.executable, docs / generator], check=True)
    assert (docs / page).read_text() == current, "run `make docs`"


def anchors(page):
    headings = re.findall(r"(?m)^#+ (.*)", page.read_text())
    return {re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings}


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_to_a_page_and_a_heading(page):
    broken = []
    for name, anchor in re.findall(r"\]\((?!https:)([^)#]*)#?([^)]*)\)", page.read_text()):
        target = page.parent / name if name else page
        if not target.exists() or (anchor and anchor not in anchors(target)):
            broken.append(f"{name}#{anchor}")
    assert broken == []
