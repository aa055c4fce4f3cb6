"""Bar charts, laid out in percentages so that they fill any width while their text keeps its size."""

from collections.abc import Sequence
from dataclasses import dataclass

MAX_LABELLED = 10  # with more bars, only the first and the last are labelled
WIDEST_SLOT = 25.0


@dataclass(frozen=True)
class Bar:
    label: str
    value: int
    x: float
    width: float
    height: float

    @property
    def y(self) -> float:
        return round(100 - self.height, 2)

    @property
    def middle(self) -> float:
        return round(self.x + self.width / 2, 2)


@dataclass(frozen=True)
class Chart:
    title: str
    caption: str
    x_label: str  # what the bars stand for
    unit: str  # what their heights count
    bars: list[Bar]
    top: int

    @property
    def ticks(self) -> list[tuple[int, int]]:
        """Each grid line's distance from the top, in per cent, and its value."""
        return [(0, self.top), (50, self.top // 2), (100, 0)]

    @property
    def labels_all(self) -> bool:
        return len(self.bars) <= MAX_LABELLED and all(len(bar.label) <= 7 for bar in self.bars)


def bar_chart(title: str, caption: str, x_label: str, unit: str, rows: Sequence[tuple[str, int]]) -> Chart:
    top, slot = _round_up(max((value for _, value in rows), default=0)), 100 / max(len(rows), 1)
    width = 0.8 * min(slot, WIDEST_SLOT)
    bars = [
        Bar(label, value, round(slot * (at + 0.5) - width / 2, 2), round(width, 2), _height(value, top))
        for at, (label, value) in enumerate(rows)
    ]
    return Chart(title, caption, x_label, unit, bars, top)


def _height(value: int, top: int) -> float:
    return round(max(100 * value / top, 1), 2) if value else 0  # a small count must not look like zero


def _round_up(value: int) -> int:
    """The next round number whose half is round too."""
    power = 10 ** (len(str(value)) - 1)
    return next(step * power for step in (2, 4, 6, 8, 10) if step * power >= value)
