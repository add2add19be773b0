"""Training curves."""

import pandas as pd
from matplotlib.figure import Figure

from sida.methods.catalogue import title
from sida.report.figures import style

POINTS = 100


@style.styled
def training(table: pd.DataFrame) -> Figure:
    """Each term of each method's loss, averaged over a window of a hundredth of the training."""
    if table.empty:
        return style.notice("None of these methods trains a network.")
    methods = table["method"].unique()
    figure, axes = style.panels(len(methods), 3, 1.9)
    for panel, method in zip(axes, methods, strict=True):
        for term, curve in table[table["method"] == method].groupby("term", sort=False):
            smooth = curve["loss"].rolling(max(1, len(curve) // POINTS), min_periods=1, center=True)
            panel.plot(curve["step"], smooth.mean(), lw=0.9, label=str(term).replace("_", " "))
        panel.set(title=title(method), xlabel="Step or epoch", ylabel="Loss")
        panel.legend(fontsize=6)
    figure.suptitle("Training")
    return figure
