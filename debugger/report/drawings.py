"""The charts of the HTML report, as rows of bars. Horizontal positions are shares of the width."""

from dataclasses import dataclass, field

from ...core.messages import NOTHING, Message


@dataclass(frozen=True, kw_only=True)
class Bar:
    """A stretch of one row. One of no width is a boundary."""

    row: int
    start: float
    width: float = 0.0
    style: str  # a class in report.css
    label: str = ""  # a call or a number, written on it
    title: Message = NOTHING  # shown under the pointer


@dataclass(frozen=True)
class Drawing:
    """One chart."""

    caption: Message
    rows: list[str | Message]  # their labels
    bars: list[Bar]
    rows_per_label: int = 1  # so many share the height of one line

    def bars_in(self, row: int) -> list[Bar]:
        return [bar for bar in self.bars if bar.row == row]


@dataclass
class Drawings:
    """The charts of a run. Each is of the first round that has something to show."""

    errors: Drawing | None = None
    timelines: list[Drawing] = field(default_factory=list)
    memory: Drawing | None = None
