"""Edits as byte spans, and the difference between two versions of the sources."""

import codecs
import difflib
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from ...core.finding import Location
from ...core.operator import Sources
from ..cpp.byte_view import byte_view, bytes_of, is_utf8
from ..cpp.syntax import Node


@dataclass(frozen=True)
class Edit:
    """Puts `text`, which is in the byte view, in place of a span of bytes."""

    path: str
    start: int
    end: int
    text: str


def replace(node: Node, text: str) -> Edit:
    return Edit(node.file.path, node.start, node.end, text)


def _separator(node: Node) -> str:
    return node.file.newline + node.file.indent_at(node.start)


def replace_with_lines(statement: Node, lines: Sequence[str]) -> Edit:
    return replace(statement, _separator(statement).join(lines))


def _starts_line(node: Node) -> bool:
    return not node.file.text[node.file.line_start(node.start) : node.start].strip()


def end_with_comment(node: Node) -> int | None:
    """Returns the end of the node's last line, if at most a comment follows the node there."""
    end = node.file.line_end(node.end)
    rest = node.file.text[node.end : end].strip()
    return end if not rest or rest.startswith("//") else None


def insert_before(statement: Node, lines: Sequence[str]) -> list[Edit]:
    """Puts statements before one, in its indentation. An unbraced body gains braces."""
    path, separator = statement.file.path, _separator(statement)
    text = "".join(line + separator for line in lines)
    if not needs_braces(statement):
        return [Edit(path, statement.start, statement.start, text)]
    return [Edit(path, statement.start, statement.start, "{ " + text), Edit(path, statement.end, statement.end, " }")]


def insert_after(statement: Node, lines: Sequence[str]) -> list[Edit]:
    """Puts statements after one, and after the comment that ends its line. An unbraced body gains braces."""
    path, text = statement.file.path, "".join(_separator(statement) + line for line in lines)
    if needs_braces(statement):
        return [
            Edit(path, statement.start, statement.start, "{ "),
            Edit(path, statement.end, statement.end, text + " }"),
        ]
    end = end_with_comment(statement) or statement.end
    return [Edit(path, end, end, text)]


def insert_beside(statement: Node, before: Sequence[str], after: Sequence[str]) -> list[Edit]:
    """Puts statements before and after one, within one pair of braces if it needs any."""
    opening = insert_before(statement, before) if before else []
    closing = insert_after(statement, after) if after else []
    if opening and closing and needs_braces(statement):
        return [opening[0], closing[-1]]
    return opening + closing


def needs_braces(statement: Node) -> bool:
    """Tells whether the statement is the unbraced body of a branch or a loop."""
    holders = ("if_statement", "else_clause", "for_statement", "while_statement", "do_statement", "case_statement")
    return statement.parent is not None and statement.parent.kind in holders


def remove(statement: Node) -> Edit:
    """Removes a statement, and its lines if it has them to itself."""
    if needs_braces(statement):
        return replace(statement, "{}")
    file, end = statement.file, end_with_comment(statement)
    if end is None or not _starts_line(statement):
        return replace(statement, "")
    return Edit(file.path, file.line_start(statement.start), end + len(file.newline), "")


def rewritten(node: Node, edits: Iterable[Edit]) -> str:
    """Returns the node's text with edits that lie inside it."""
    return _spliced(node.text, node.start, edits)


def _spliced(text: str, base: int, edits: Iterable[Edit]) -> str:
    pieces, position = [], 0
    for edit in sorted(edits, key=lambda edit: (edit.start, edit.end)):
        if edit.start - base < position:
            raise ValueError(f"overlapping edits in {edit.path} at byte {edit.start}")
        pieces += [text[position : edit.start - base], edit.text]
        position = edit.end - base
    return "".join(pieces) + text[position:]


def apply(sources: Sources, edits: Sequence[Edit]) -> Sources:
    """Returns the edited sources. Insertions at one place keep the order in which they are given."""
    changed = dict(sources)
    for path in {edit.path for edit in edits}:
        text = _spliced(byte_view(sources[path]), 0, (edit for edit in edits if edit.path == path))
        changed[path] = bytes_of(text)
    return changed


def _lines(data: bytes) -> list[bytes]:
    """Splits only at line feeds, as `patch` does."""
    *whole, rest = data.split(b"\n")
    lines = [line + b"\n" for line in whole]
    return [*lines, rest] if rest else lines


def unified_diff(before: Sources, after: Sources) -> bytes:
    """Returns a patch for `patch -p1`."""
    out: list[bytes] = []
    for path in sorted(path for path in after if after[path] != before[path]):
        # The patch also travels as JSON text, so bytes of another encoding are kept out of its context.
        context = 3 if is_utf8(before[path]) else 0
        # patch reads a name with spaces only up to a tab.
        name = (f"{path}\t" if " " in path else path).encode()
        old, new = _lines(before[path]), _lines(after[path])
        for line in difflib.diff_bytes(difflib.unified_diff, old, new, b"a/" + name, b"b/" + name, n=context):
            out.append(line if line.endswith(b"\n") else line + b"\n\\ No newline at end of file\n")
    return b"".join(out)


def merged(base: Sources, ours: Sources, theirs: Sources) -> Sources | None:
    """Returns `base` with the changes of both versions, or None if they change the same line."""
    result = dict(ours)
    for path in (path for path in base if theirs[path] != base[path]):
        old = _lines(base[path])
        changes = {*_changes(old, _lines(ours[path])), *_changes(old, _lines(theirs[path]))}
        lines, position = [], 0
        for start, end, new in sorted(changes):
            if start < position:
                return None
            lines += [*old[position:start], *new]
            position = end
        result[path] = b"".join([*lines, *old[position:]])
    return result


def _changes(old: list[bytes], new: list[bytes]) -> list[tuple[int, int, tuple[bytes, ...]]]:
    """Returns each range of the old lines that differs, with the lines that take its place."""
    operations = difflib.SequenceMatcher(None, old, new, False).get_opcodes()
    return [(start, end, tuple(new[first:last])) for tag, start, end, first, last in operations if tag != "equal"]


def original_location(location: Location, before: Sources, after: Sources) -> Location:
    """Returns the line of `before` that a line of `after` came from, or the nearest to it."""
    if before.get(location.file) == after.get(location.file):
        return location
    old, new = _lines(before[location.file]), _lines(after[location.file])
    for _, old_start, old_end, new_start, new_end in difflib.SequenceMatcher(None, old, new, False).get_opcodes():
        if not new_start < location.line <= new_end:
            continue
        if old_end - old_start == new_end - new_start:
            return Location(location.file, old_start + location.line - new_start)
        text = new[location.line - 1].strip()
        likeness = {
            at + 1: difflib.SequenceMatcher(None, old[at].strip(), text).ratio() for at in range(old_start, old_end)
        }
        return Location(location.file, max(likeness, key=likeness.__getitem__, default=max(1, old_end)))
    return location


def with_preamble(data: bytes, text: str) -> bytes:
    """Puts text before a file, whose own lines keep their numbers."""
    return f"{text}#line 1\n".encode() + data.removeprefix(codecs.BOM_UTF8)
