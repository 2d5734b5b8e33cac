"""A patch and its verification on the terminal: whole, or in a few lines."""

import re
import textwrap

from rich.text import Text

from ...core.messages import NOTHING, Message, listed, say, say_count, sentences
from ..report.model import Report
from ..report.words import word
from .excerpts import patch_text
from .findings import shown_path
from .page import Page, plain

_DIFF_STYLES = {"+": "green", "-": "red", "@": "cyan"}
# By whether it passes, where None means that it is not known.
_CHECK_RESULTS = {True: (say("passes"), "green"), False: (say("FAILS"), "red"), None: (say("not checked"), "yellow")}
_MOST_CHANGED_LINES = 8


def print_patch(page: Page, report: Report) -> None:
    """Prints the diff, and every check."""
    page.heading(say("Patch"), say("(applied)") if report.applied else NOTHING)
    for change in report.changes:
        page.paragraph(change)
    page.blank_line()
    for line in patch_text(report).splitlines():
        page.verbatim(plain(line, _DIFF_STYLES.get(line[:1], "")))
    if report.checks:
        page.heading(say("Verification"), word(report.verification))
        page.table(
            (word(check.name), Text.assemble(plain(*_CHECK_RESULTS[check.passed]), ": ", plain(check.detail)))
            for check in report.checks
        )


def print_short_patch(page: Page, report: Report) -> None:
    """Prints the lines that change, and how far they are proved."""
    changed = _changed_lines(patch_text(report))
    files = listed(shown_path(report, file) for file in dict.fromkeys(file for file, _, _ in changed))
    page.heading(say("Patch (applied)") if report.applied else say("Patch"), files)
    shown = changed
    if len(changed) > _MOST_CHANGED_LINES:  # which then do not speak for themselves
        page.paragraph(sentences(*report.changes))
        shown = changed[: _MOST_CHANGED_LINES // 2]
    code = textwrap.dedent("\n".join(line[1:].expandtabs(4) for _, _, line in shown)).split("\n")
    for (_, number, line), text in zip(shown, code, strict=True):
        page.verbatim(plain(f"  {line[0]}{number:>4} | {text}".rstrip(), _DIFF_STYLES[line[0]]))
    if more := len(changed) - len(shown):
        page.paragraph(plain(say_count("and {count} more line", "and {count} more lines", more), "dim"))
    colour = "green" if report.verification == "verified" else "yellow"
    label = Text.assemble(plain(say("Verification"), "bold"), "  ", plain(word(report.verification), f"bold {colour}"))
    page.hanging(Text.assemble(label, ": ", plain(_how_far_proved(report))))


def _changed_lines(patch: str) -> list[tuple[str, int, str]]:
    """Returns the file, the number and the text of each line that is removed or added."""
    changed, file, old, new, left = [], "", 0, 0, 0
    for line in patch.split("\n"):
        if left > 0 and line[:1] in ("-", "+", " "):
            if line[0] != " ":
                changed.append((file, old if line[0] == "-" else new, line))
            old, new, left = old + (line[0] != "+"), new + (line[0] != "-"), left - 1 - (line[0] == " ")
        elif hunk := re.match(r"@@ -(\d+)(?:,(\d+))? \+(\d+)(?:,(\d+))?", line):
            old, new, left = int(hunk[1]), int(hunk[3]), int(hunk[2] or 1) + int(hunk[4] or 1)
        elif line.startswith("+++ b/"):
            file = line.removeprefix("+++ b/").rstrip("\t")
    return changed


def _how_far_proved(report: Report) -> Message:
    if failed := next((check for check in report.checks if check.failed), None):
        return say("it helps, and fails the check of {check} ({why})", check=word(failed.name), why=failed.detail)
    if unchecked := [check for check in report.checks if check.passed is None]:
        names = listed(word(check.name) for check in unchecked)
        return say("the tests pass; not checked: {checks} ({why})", checks=names, why=unchecked[0].detail)
    if failing := next((check.failing_as_before for check in report.checks if check.failing_as_before), None):
        return say("the tests pass, and so do other shapes and values. These fail as before: {inputs}", inputs=failing)
    if report.verification == "verified":
        return say("the tests pass, and so do other shapes and values")
    return say("the tests pass")
