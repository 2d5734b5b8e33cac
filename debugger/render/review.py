"""The review's checklist and its rules, for the terminal."""

import difflib
from collections import defaultdict

from rich.text import Text

from ...core.errors import NotChecked
from ...core.kinds.arithmetic import FORMULA
from ...core.messages import Message, listed, say
from ...phases.review.review import ChecklistItem, explain, rule_modules
from ..report.model import Report
from .page import Page, plain
from .wrapping import on_one_line

_STATES = {
    "clear": (say("clear"), "green"),
    "suspect": (say("suspect"), "yellow"),
    "dismissed": (say("dismissed"), "cyan"),
    "not-checked": (say("not checked"), "dim"),
}
_MOST_NAMED_RULES = 3
# A rule's explanation ends with two headings, each followed by its code.
_EXAMPLE_PARAGRAPHS = 4


def print_checklist(page: Page, report: Report, is_review: bool, verbose: bool) -> None:
    """Prints the items that are not clear. Inside `debug`, that is what was suspected and what the run made of it."""
    in_full = is_review and verbose
    if report.formulas and (in_full or any(finding.kind is FORMULA for finding in report.findings)):
        page.heading(say("Formula"))
        page.table(report.formulas.items())
    items = [item for item in report.checklist if in_full or item.state in ("suspect", "dismissed")]
    if is_review:
        clear = sum(item.state == "clear" for item in report.checklist)
        page.heading(
            say("Checklist"), say("({clear} of {total} items are clear)", clear=clear, total=len(report.checklist))
        )
    elif items:
        page.heading(say("Checklist"), say("(the items that are not clear)"))
    page.table(
        (plain(*_STATES[item.state]), Text.assemble(plain(item.item), (f" ({item.rule})", "dim"))) for item in items
    )
    _print_reasons(page, report.checklist if is_review else items)


def _print_reasons(page: Page, items: list[ChecklistItem]) -> None:
    rules_by_reason: dict[Message, list[str]] = defaultdict(list)
    for item in items:
        if item.reason:
            rules_by_reason[item.reason].append(item.rule)
    if rules_by_reason:
        page.heading(say("Not checked, because"))
    for reason, rules in rules_by_reason.items():
        if len(rules) <= _MOST_NAMED_RULES:
            page.bullet(say("{reason} ({rules})", reason=reason, rules=listed(rules)))
        else:
            page.bullet(say("{reason} ({count} rules)", reason=reason, count=len(rules)))


def rule_summary(name: str) -> str:
    """Returns the first paragraph of a rule's explanation."""
    _name, summary, *_ = explain(name).split("\n\n")
    return summary


def print_rules() -> None:
    """Lists every rule with its summary."""
    page = Page()
    page.table((name, rule_summary(name)) for name in rule_modules())
    page.blank_line()
    page.paragraph(say("Read one with `ascend-precision review --explain RULE`."), indent=0)


def print_rule(name: str) -> None:
    """Prints a rule's explanation, with its prose wrapped and its examples as they are."""
    if name not in rule_modules():
        if near := difflib.get_close_matches(name, rule_modules(), 1):
            raise NotChecked(say("No rule is named {name}. Did you mean {near}?", name=repr(name), near=near[0]))
        raise NotChecked(say("No rule is named {name}. `review --explain` lists them.", name=repr(name)))
    page = Page()
    paragraphs = explain(name).split("\n\n")
    for number, paragraph in enumerate(paragraphs):
        if 0 < number < len(paragraphs) - _EXAMPLE_PARAGRAPHS:
            page.paragraph(on_one_line(paragraph), indent=0)
        else:
            page.verbatim(paragraph.rstrip())
        page.blank_line()
