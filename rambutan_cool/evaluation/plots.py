"""The pictures of an evaluation."""

import numpy as np
from matplotlib.figure import Figure

from .results import Evaluation
from .scorecard import Scorecards

PLOTS = ("roc", "precision_recall", "by_distance", "calibration")
_COLOURS = {
    "prediction": "#d55e00",
    "distance": "#777777",
    "accessibility": "#009e73",
    "reference": "#56b4e9",
    "smoothed_reference": "#0072b2",
    "replicate": "#cc79a7",
}
_CURVE_POINTS = 2000


def draw(evaluation: Evaluation, cards: Scorecards) -> dict[str, Figure]:
    figures = {
        name: Figure(figsize=(9 if name == "by_distance" else 5, 4.2), layout="constrained")
        for name in PLOTS
    }
    roc, precision_recall = figures["roc"].subplots(), figures["precision_recall"].subplots()
    pearson, auroc = figures["by_distance"].subplots(1, 2)
    metrics = evaluation.metrics.set_index("predictor")
    for name, table in evaluation.by_distance.groupby("predictor", sort=False):
        colour, row = _COLOURS[name], metrics.loc[name]
        curves = np.array(cards.cards[name].pooled.curves())
        shown = np.unique(np.linspace(0, curves.shape[1] - 1, _CURVE_POINTS).astype(int))
        false_rate, recall, precision = curves[:, shown]
        roc.plot(false_rate, recall, color=colour, label=f"{name} ({row['auroc']:.3f})")
        precision_recall.plot(recall, precision, color=colour, label=f"{name} ({row['aupr']:.3f})")
        for axes, measure in ((pearson, "pearson"), (auroc, "auroc")):
            axes.plot(table["distance"] / 1000, table[measure], color=colour, label=name)
    unit = {"xlim": (0, 1), "ylim": (0, 1.01)}
    roc.set(xlabel="false positive rate", ylabel="recall", title="ROC, all distances", **unit)
    precision_recall.set(xlabel="recall", ylabel="precision", title="Precision and recall", **unit)
    pearson.set(xlabel="distance (kb)", ylabel="Pearson of log observed/expected")
    auroc.set(xlabel="distance (kb)", ylabel="AUROC")
    for axes in (roc, precision_recall, pearson):
        axes.legend(fontsize="small")

    calibration = figures["calibration"].subplots()
    predicted, called = cards.calibration.curve()
    if (drawn := (predicted > 0) & (called > 0)).any():
        ends = [min(predicted[drawn].min(), called[drawn].min()) / 2, 1]
        calibration.loglog(ends, ends, color=_COLOURS["distance"], linestyle=":")
        calibration.plot(predicted[drawn], called[drawn], "o-", color=_COLOURS["prediction"])
    else:
        reason = "not probabilities" if np.isnan(predicted).all() else "no calls"
        calibration.text(0.5, 0.5, f"Nothing to draw: {reason}", ha="center")
    calibration.set(xlabel="predicted probability", ylabel="share called", title="Calibration")
    return figures
