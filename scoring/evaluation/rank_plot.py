"""Drawing rank-error curves."""

from collections.abc import Sequence
from pathlib import Path

from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator, PercentFormatter

from scoring.base.errors import InputError
from scoring.evaluation.rank_error import NO_PREDICTION, PAPER_HINGE, RANDOM, VOTES_ONLY, Panel

FORMATS = (".png", ".svg", ".pdf")
# Okabe and Ito's colours, which colour-blind readers can tell apart.
_STYLES = {
    "ordinal": ("#0072B2", "-"),
    "hinge": ("#009E73", "-"),
    PAPER_HINGE: ("#009E73", "--"),
    VOTES_ONLY: ("#CC79A7", "--"),
    "trueskill": ("#D55E00", "-"),
    "wins": ("#E69F00", "-."),
    RANDOM: ("#888888", "--"),
    NO_PREDICTION: ("#000000", ":"),
}


def plot_rank_errors(rows: Sequence[Sequence[Panel]], path: str | Path) -> None:
    if Path(path).suffix.lower() not in FORMATS:
        raise InputError(f"Cannot draw to {Path(path).name}. Give a name that ends in {', '.join(FORMATS)}.")
    columns = max(map(len, rows))
    figure = Figure(figsize=(max(3.0 * columns, 7), max(3.3 * len(rows), 5.5)), layout="constrained")
    for row, all_axes in zip(rows, figure.subplots(len(rows), columns, squeeze=False), strict=True):
        for panel, axes in zip(row, all_axes, strict=False):
            _draw(panel, axes)
        for axes in all_axes[len(row) :]:
            axes.remove()
        all_axes[0].set_ylabel("Images with at most this error")
    lines = figure.axes[0].lines
    figure.legend(handles=lines, loc="outside upper center", ncols=8 if columns > 3 else 4, frameon=False)
    try:
        figure.savefig(path, dpi=120)
    except OSError as error:
        raise InputError(f"Cannot write {path}: {error.strerror}.") from error


def _draw(panel: Panel, axes: Axes) -> None:
    for name, curve in panel.curves.items():
        colour, dashes = _STYLES.get(name, ("#56B4E9", "-"))
        axes.plot(curve, color=colour, linestyle=dashes, linewidth=1.4, label=name, drawstyle="steps-post")
    axes.set_title(panel.title, parse_math=False)
    axes.set(xlabel="Rank error (places)", ylim=(0, 1.01), xmargin=0)
    axes.xaxis.set_major_locator(MaxNLocator(4, integer=True, steps=[1, 2, 5, 10]))
    axes.yaxis.set_major_formatter(PercentFormatter(1))
    axes.grid(alpha=0.25)
    axes.spines[["top", "right"]].set_visible(False)
