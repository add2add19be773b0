"""Tables of the study: scores by split and classifier, and accuracy by cell type."""

import math
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace

import numpy as np
import pandas as pd
from scipy import stats

from sida.classification import catalogue
from sida.classification.outcome import Outcome
from sida.classification.splits import Split
from sida.core.cells import Cells
from sida.labels.hierarchy import coarsest_used, collapse
from sida.mapping.scores import agreement

BASELINE = "nn"


def _groups(
    cells: Cells, splits: Iterable[Split], outcomes: Iterable[Outcome]
) -> Iterator[tuple[Split, dict[str, list[Outcome]]]]:
    """Each split, with the repeats of each classifier; in registry order, then by seed.

    A call is collapsed as the true labels are: "CD4 T" is right for a test batch's "T".
    """
    coarse = coarsest_used(cells.types.tolist(), cells.parents)
    ordered = [
        replace(
            o,
            prediction=replace(
                o.prediction, labels=np.array([coarse.get(n, n) for n in o.prediction.labels])
            ),
        )
        for o in sorted(outcomes, key=lambda o: (catalogue.classifier(o.method).order, o.seed))
    ]
    for split in splits:
        repeats: dict[str, list[Outcome]] = {}
        for outcome in ordered:
            if outcome.split == split.name:
                repeats.setdefault(outcome.method, []).append(outcome)
        yield split, repeats


def _correct(truth: np.ndarray, repeats: list[Outcome]) -> pd.Series:
    """The number of cells labelled correctly, by seed."""
    return pd.Series({o.seed: (o.prediction.labels == truth).sum() for o in repeats}, dtype=float)


def _p_value(differences: pd.Series) -> float:
    """A two-sided paired t-test. Undefined without two differences that differ."""
    if differences.nunique() < 2:
        return math.nan
    return float(stats.ttest_1samp(differences, 0).pvalue)


def _describe(chosen: Mapping[str, float]) -> str:
    return " ".join(f"{key}={value:.4g}" for key, value in chosen.items())


def classification_table(
    cells: Cells, splits: Iterable[Split], outcomes: Iterable[Outcome]
) -> pd.DataFrame:
    """One row for each split and classifier."""
    labels, rows = collapse(cells.labels, cells.parents), []
    for split, by_method in _groups(cells, splits, outcomes):
        truth = labels[split.test]
        baseline = _correct(truth, by_method.get(BASELINE, []))
        for name, repeats in by_method.items():
            correct = _correct(truth, repeats)
            gains = (correct - baseline).dropna()
            f1 = pd.Series(agreement(truth, o.prediction.labels)[1] for o in repeats)
            chosen = (_describe(o.prediction.chosen) for o in repeats if o.prediction.chosen)
            rows.append(
                {
                    "split": split.name,
                    "method": name,
                    "mutual_information": split.reached,
                    "accuracy": correct.mean() / len(truth),
                    "accuracy_sd": correct.std() / len(truth),
                    "macro_f1": f1.mean(),
                    "macro_f1_sd": f1.std(),
                    "repeats": len(repeats),
                    "gain_over_nn": gains.mean() / len(truth),
                    "p_value": _p_value(gains),
                    "saw_test_cells": catalogue.classifier(name).saw_test_cells,
                    "requested_information": math.nan
                    if split.requested is None
                    else split.requested,
                    "training_cells": len(split.train),
                    "test_cells": len(truth),
                    "highest_accuracy": np.isin(truth, labels[split.train]).mean(),
                    "chosen": "; ".join(chosen),
                    "note": split.note,
                }
            )
    return pd.DataFrame(rows)


def type_table(cells: Cells, splits: Iterable[Split], outcomes: Iterable[Outcome]) -> pd.DataFrame:
    """The share of each test type's cells labelled correctly, by split and classifier."""
    labels, rows = collapse(cells.labels, cells.parents), []
    for split, by_method in _groups(cells, splits, outcomes):
        truth, trained = labels[split.test], labels[split.train]
        for name, repeats in by_method.items():
            right = pd.DataFrame({o.seed: o.prediction.labels == truth for o in repeats})
            for cell_type, by_seed in right.groupby(truth).mean().iterrows():
                rows.append(
                    {
                        "split": split.name,
                        "method": name,
                        "cell_type": cell_type,
                        "accuracy": by_seed.mean(),
                        "accuracy_sd": by_seed.std(),
                        "test_cells": (truth == cell_type).sum(),
                        "training_cells": (trained == cell_type).sum(),
                    }
                )
    return pd.DataFrame(rows)
