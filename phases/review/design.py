"""An operator's design.md, with English or Chinese headings."""

import re
from dataclasses import dataclass
from functools import cached_property

from ...core.text import decode

_FORMULA = re.compile("formula|definition|math|computation|公式|数学|计算逻辑|定义", re.IGNORECASE)
_BUFFERS = re.compile(r"\bUB|buffer|缓冲|内存分配", re.IGNORECASE)
_TOTAL = re.compile("total|sum|coefficient|合计|总计|系数", re.IGNORECASE)


@dataclass
class Design:
    path: str
    data: bytes

    @cached_property
    def _lines(self) -> list[tuple[int, str, str]]:
        """Each line's number, its heading, and its text."""
        heading, in_code, found = "", False, []
        for number, line in enumerate(decode(self.data).splitlines(), 1):
            in_code ^= line.lstrip().startswith("```")
            if line.startswith("#") and not in_code:
                heading = line
            else:
                found.append((number, heading, line))
        return found

    @property
    def formula_lines(self) -> list[tuple[int, str]]:
        return [
            (number, line.rpartition(":")[2].rpartition("\uff1a")[2])
            for number, heading, line in self._lines
            if "=" in line and not line.startswith("|") and _FORMULA.search(heading) and not _BUFFERS.search(heading)
        ]

    @property
    def ub_totals(self) -> list[tuple[int, list[int]]]:
        """The rows that sum up a table of buffers, with the plain numbers in each."""
        rows = [
            (number, [cell.strip(" *`") for cell in line.strip().strip("|").split("|")])
            for number, heading, line in self._lines
            if line.lstrip().startswith("|") and _BUFFERS.search(heading)
        ]
        totals = [
            (n, [c.replace(",", "") for c in cells[1:]])
            for n, cells in rows
            if _TOTAL.search(cells[0]) and "buf" not in cells[0].lower().replace("buffercoef", "")
        ]
        return [(number, found) for number, cells in totals if (found := [int(c) for c in cells if c.isdecimal()])]
