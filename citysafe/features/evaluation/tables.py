"""The results of an evaluation, as tables for a terminal."""

from collections.abc import Iterable
from typing import Any


def print_methods(results: dict[str, Any]) -> None:
    def cells(row: dict[str, Any]) -> list[str]:
        accuracy = "{accuracy:.1%} ({accuracy_low:.1%} to {accuracy_high:.1%})".format(**row)
        gain = (
            "" if row["gain"] is None else "{gain:+.1%} ({gain_low:+.1%} to {gain_high:+.1%})".format(**row)
        )
        return [row["method"], accuracy, gain, f"{row['log_loss']:.3f}"]

    rows = results["methods"]
    title = f"Methods, on {rows[0]['decided']:,} decided held-out votes ({results['tested']}; 95% intervals)"
    print_table(title, ["Method", "Accuracy", "Against trueskill", "Log loss"], map(cells, rows))


def print_results(rows: list[dict[str, Any]]) -> None:
    if on_votes := [row for row in rows if row.get("target") != "ratings"]:
        _print_models(on_votes)
    cells = [
        [
            row["model"],
            " + ".join(each["kernels"]),
            each["split"],
            "{spearman:.2f} ({low:.2f} to {high:.2f})".format(**each),
            f"{each['mean_rank_error']:.1%}",
            f"{each['photos']:,} by {row['target']}",
        ]
        for row in rows
        for each in row.get("cross_validation", {}).get("rows", [])
    ]
    if cells:
        header = ["Model", "Inputs", "Split by", "Spearman", "Rank error", "Photos"]
        print_table(
            "Estimators, cross-validated (90% intervals; chance gives a rank error of 33%)", header, cells
        )


def _print_models(rows: list[dict[str, Any]]) -> None:
    def cells(row: dict[str, Any]) -> list[str]:
        if row["error"] or row["accuracy"] is None:
            return [row["model"], row["split"], row["error"] or "Too few votes among the test photos."]
        accuracy = "{accuracy:.1%} ({low:.1%} to {high:.1%})".format(**row)
        untrained = " (no AlexNet weights)" if row["chosen"].get("alexnet_weights") == "untrained" else ""
        return [
            row["model"] + untrained,
            row["split"],
            accuracy,
            f"{row['calibration_error']:.1%}",
            f"{row['decided_votes']:,}",
        ]

    header = ["Model", "Split by", "Accuracy", "Calibration error", "Test votes"]
    print_table("Models, on votes between unseen photos (90% intervals)", header, map(cells, rows))


def print_table(title: str, header: list[str], rows: Iterable[list[str]]) -> None:
    from rich.console import Console
    from rich.table import Table

    table = Table(*header, box=None, pad_edge=False)
    table.columns[0].no_wrap = True
    for row in rows:
        table.add_row(*row)
    Console(width=110, markup=False, highlight=False).print(title, table, "")
