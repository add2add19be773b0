"""Tables of the scDGN study: scores by split and classifier, and accuracy by cell type."""

from collections.abc import Mapping, Sequence

import numpy as np
import pandas as pd
from scipy import stats

from sida.benchmark.calls import agreement
from sida.benchmark.holdouts import Holdout
from sida.core.cells import Cells
from sida.core.fit import Result
from sida.labels.hierarchy import true_labels
from sida.methods import catalogue


def _p_value(differences: pd.Series) -> float:
    """A two-sided paired t-test. Undefined without two differences that differ."""
    return float(stats.ttest_1samp(differences, 0).pvalue) if differences.nunique() > 1 else np.nan


def _describe(chosen: Mapping[str, float]) -> str:
    return " ".join(f"{key}={value:.4g}" for key, value in chosen.items())


def tables(
    cells: Cells, split: Holdout, results: Mapping[str, Sequence[Result]]
) -> tuple[pd.DataFrame, pd.DataFrame]:
    """One row for each classifier, and one for each type too. `results` has each one's repeats."""
    labels = true_labels(cells)
    truth, trained = labels[split.scored], labels[split.train]
    calls = {name: [true_labels(cells, r.calls) for r in each] for name, each in results.items()}
    right = {
        name: pd.DataFrame(np.transpose(each) == truth[:, None]) for name, each in calls.items()
    }
    baseline = right.get(catalogue.BASELINE_CLASSIFIER, pd.DataFrame()).sum()
    rows, by_type = [], []
    for name, repeats in results.items():
        correct, key = right[name].sum(), {"split": split.name, "method": name}
        gains = (correct - baseline).dropna()
        f1 = pd.Series(agreement(truth, each)["macro_f1"] for each in calls[name])
        rows.append(
            key
            | {
                "mutual_information": split.facts["reached"],
                "accuracy": correct.mean() / len(truth),
                "accuracy_sd": correct.std() / len(truth),
                "macro_f1": f1.mean(),
                "macro_f1_sd": f1.std(),
                "repeats": len(repeats),
                "gain_over_nn": gains.mean() / len(truth),
                "p_value": _p_value(gains),
                "saw_test_cells": catalogue.registry()[name].saw_test_cells,
                "requested_information": split.facts["requested"],
                "training_cells": len(trained),
                "test_cells": len(truth),
                "highest_accuracy": np.isin(truth, trained).mean(),
                "chosen": "; ".join(_describe(r.chosen) for r in repeats if r.chosen),
                "note": split.facts["note"],
            }
        )
        by_type += [
            key
            | {
                "cell_type": cell_type,
                "accuracy": by_repeat.mean(),
                "accuracy_sd": by_repeat.std(),
                "test_cells": (truth == cell_type).sum(),
                "training_cells": (trained == cell_type).sum(),
            }
            for cell_type, by_repeat in right[name].groupby(truth).mean().iterrows()
        ]
    return pd.DataFrame(rows), pd.DataFrame(by_type)
