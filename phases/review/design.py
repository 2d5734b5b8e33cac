"""An operator's design.md, with English or Chinese headings."""

import re
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

from ...core.text import decode

_FORMULA = re.compile("formula|definition|math|computation|公式|数学|计算逻辑|定义", re.IGNORECASE)
_BUFFERS = re.compile(r"\bUB|buffer|缓冲|内存分配", re.IGNORECASE)
_TOTAL = re.compile("total|sum|coefficient|合计|总计|系数", re.IGNORECASE)
_COLON = re.compile("[:\uff1a]")


class _DesignLine(NamedTuple):
    number: int
    heading: str  # the nearest above it
    text: str


@dataclass
class Design:
    """The parts of a design document that the rules compare with the code."""

    path: str
    data: bytes

    @cached_property
    def _lines(self) -> list[_DesignLine]:
        heading, in_code, found = "", False, []
        for number, text in enumerate(decode(self.data).splitlines(), 1):
            if text.lstrip().startswith("```"):
                in_code = not in_code
            if text.startswith("#") and not in_code:
                heading = text
            else:
                found.append(_DesignLine(number, heading, text))
        return found

    @property
    def formula_lines(self) -> list[tuple[int, str]]:
        """The equations under a heading about the formula, without any words before a colon."""
        return [
            (number, _COLON.split(text)[-1])
            for number, heading, text in self._lines
            if _FORMULA.search(heading) and not _BUFFERS.search(heading)
            if "=" in text and not text.startswith("|")
        ]

    @property
    def ub_totals(self) -> list[tuple[int, list[int]]]:
        """The rows that sum up a table of buffers, with the plain numbers in each."""
        totals = []
        for number, heading, text in self._lines:
            if not (text.lstrip().startswith("|") and _BUFFERS.search(heading)):
                continue
            label, *cells = (cell.strip(" *`") for cell in text.strip().strip("|").split("|"))
            # `sumBuf` names a buffer, and `bufferCoefficient` their total.
            names_buffer = "buf" in label.lower().replace("buffercoef", "")
            figures = [int(digits) for cell in cells if (digits := cell.replace(",", "")).isdecimal()]
            if _TOTAL.search(label) and not names_buffer and figures:
                totals.append((number, figures))
        return totals
