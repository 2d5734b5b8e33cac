"""Puts generated text into a page that is otherwise written by hand."""

from pathlib import Path

_START = "<!-- From here to the next comment, `make docs` writes the text. -->"
_END = "<!-- End of what it writes. -->"


def write_section(name: str, text: str) -> None:
    """Replaces what stands between the two comments of the page of that name."""
    page = Path(__file__).with_name(name)
    before, rest = page.read_text(encoding="utf-8").split(_START)
    _, after = rest.split(_END)
    page.write_text(f"{before}{_START}\n{text}\n{_END}{after}", encoding="utf-8")
