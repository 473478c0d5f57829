"""The report's charts, as SVG whose text the browser sets, so any alphabet shows."""

import io
import warnings
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager

import matplotlib
import numpy as np
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator, PercentFormatter

from training.evaluation.metrics import NO_BREED, Bin
from training.record import Epoch

BLUE, ORANGE, GREY = "#2563a8", "#d9730d", "#8a8f98"
MOST_NAMED_BREEDS = 140


@contextmanager
def _chart(svg: io.BytesIO, width: float, height: float) -> Iterator[Figure]:
    with matplotlib.rc_context(), warnings.catch_warnings():
        matplotlib.rcParams.update(
            {
                "svg.fonttype": "none",
                "svg.hashsalt": "dogbot",
                "text.parse_math": False,
                "axes.spines.top": False,
                "axes.spines.right": False,
                "legend.frameon": False,
            }
        )
        warnings.filterwarnings("ignore", "Glyph .* missing")
        figure = Figure((width, height), layout="constrained")
        yield figure
        figure.savefig(svg, format="svg", metadata={"Date": None})


def learning_curves(epochs: Sequence[Epoch]) -> bytes:
    numbers = np.arange(1, len(epochs) + 1)
    best = 1 + int(np.argmin([epoch.valid_loss for epoch in epochs]))
    with _chart(svg := io.BytesIO(), 10, 3.4) as figure:
        loss, accuracy = figure.subplots(1, 2)
        for label, colour, losses, accuracies in (
            ("training", BLUE, [e.train_loss for e in epochs], [e.train_accuracy for e in epochs]),
            (
                "validation",
                ORANGE,
                [e.valid_loss for e in epochs],
                [e.valid_accuracy for e in epochs],
            ),
        ):
            loss.plot(numbers, losses, ".-", color=colour, label=label)
            accuracy.plot(numbers, accuracies, ".-", color=colour)
        for axes, name in (loss, "Loss"), (accuracy, "Top-1"):
            axes.axvline(best, color=GREY, linestyle=":", label="the epoch that was kept")
            axes.set(xlabel="Epoch", ylabel=name)
            axes.xaxis.set_major_locator(MaxNLocator(integer=True, min_n_ticks=1))
        accuracy.yaxis.set_major_formatter(PercentFormatter(1))
        figure.legend(*loss.get_legend_handles_labels(), loc="outside upper center", ncols=3)
    return svg.getvalue()


def validation_curves(runs: Mapping[str, Sequence[Epoch]]) -> bytes:
    with _chart(svg := io.BytesIO(), 10, 3.8) as figure:
        loss, accuracy = figure.subplots(1, 2)
        for epochs in runs.values():
            numbers = np.arange(1, len(epochs) + 1)
            loss.plot(numbers, [epoch.valid_loss for epoch in epochs], ".-")
            accuracy.plot(numbers, [epoch.valid_accuracy for epoch in epochs], ".-")
        for axes, name in (loss, "Validation loss"), (accuracy, "Validation top-1"):
            axes.set(xlabel="Epoch", ylabel=name)
            axes.xaxis.set_major_locator(MaxNLocator(integer=True, min_n_ticks=1))
        accuracy.yaxis.set_major_formatter(PercentFormatter(1))
        figure.legend(loss.lines, list(runs), loc="outside upper center", ncols=3)
    return svg.getvalue()


def calibration(bins: Sequence[Bin]) -> bytes:
    claimed = [entry.probability for entry in bins]
    with _chart(svg := io.BytesIO(), 10, 3.6) as figure:
        curve, counts = figure.subplots(1, 2, sharex=True)
        curve.plot([0, 1], [0, 1], ":", color=GREY, label="perfect")
        curve.plot(
            claimed, [entry.accuracy for entry in bins], "o-", color=BLUE, label="this model"
        )
        curve.set(xlabel="Probability of the first breed", ylabel="Right")
        curve.xaxis.set_major_formatter(PercentFormatter(1))
        curve.yaxis.set_major_formatter(PercentFormatter(1))
        curve.legend()
        counts.bar(claimed, [entry.count for entry in bins], width=0.04, color=BLUE)
        counts.set(xlabel="Probability of the first breed", ylabel="Photos")
        counts.yaxis.set_major_locator(MaxNLocator(integer=True))
    return svg.getvalue()


def confusion_matrix(pairs: Sequence[tuple[str, str]], names: Mapping[str, str]) -> bytes:
    """A row for each true breed; one last column gathers the answers that have no row."""
    breeds = sorted({truth for truth, _ in pairs}, key=names.__getitem__)
    place = {breed: index for index, breed in enumerate([*breeds, NO_BREED])}
    matrix = np.zeros((len(breeds), len(place)))
    for (truth, guess), count in Counter(pairs).items():
        matrix[place[truth], place.get(guess, -1)] += count
    side = float(np.clip(3.5 + 0.3 * len(breeds), 5, 14))
    with _chart(svg := io.BytesIO(), side, side * 0.94) as figure:
        axes = figure.subplots()
        shares = matrix / matrix.sum(axis=1, keepdims=True)
        image = axes.imshow(shares, cmap="Blues", vmin=0, vmax=1, interpolation="none")
        figure.colorbar(
            image, shrink=0.5, format=PercentFormatter(1), label="Of the breed's photos"
        )
        axes.set(xlabel="Answer", ylabel="True breed")
        labels = [names[breed] for breed in breeds]
        if len(breeds) <= MOST_NAMED_BREEDS:
            size = min(10, 730 / len(breeds))
            axes.set_yticks(range(len(breeds)), labels, fontsize=size)
            axes.set_xticks(range(len(place)), [*labels, "anything else"], fontsize=size)
            axes.tick_params(axis="x", labelrotation=90)
            for row, column in np.argwhere(matrix).tolist():
                colour = "white" if shares[row, column] > 0.5 else "black"
                count_text = f"{matrix[row, column]:.0f}"
                axes.text(
                    column, row, count_text, color=colour, fontsize=size, ha="center", va="center"
                )
        else:
            axes.set(xlabel="Answer, in alphabetical order", xticks=[], yticks=[])
    return svg.getvalue()
