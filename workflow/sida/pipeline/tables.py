"""Reading the workflow's own tables back."""

from collections.abc import Iterable
from pathlib import Path

import pandas as pd

from sida.io.tables import read_tsv

NUMERIC = (
    *("value", "sd", "seed", "seeds", "cells", "before", "after", "accuracy", "macro_f1"),
    *("step", "loss", "seconds", "cpu_seconds", "peak_mib", "threads", "label_trust"),
    *("mutual_information", "requested_information", "accuracy_sd", "macro_f1_sd", "repeats"),
    *("gain_over_nn", "p_value", "training_cells", "test_cells", "highest_accuracy"),
    *("rank", "score", "fold_enrichment", "adjusted_p_value", "coverage", "unknown", "confidence"),
    *("share", "baseline_share", "strength", "replicated", "samples", "baseline_samples"),
    *("populations", "cells_scored", "ari", "novelty", "mean", "dissimilarity"),
    *("doubted", "share_in_siblings", "studies"),
    *("genes_tested", "genes_up", "genes_down", "mean_count", "log2_fold_change", "standard_error"),
)


def read_table(path: str | Path) -> pd.DataFrame:
    """Populations list their samples, where others count them; and a change of label is text."""
    name = Path(path).stem
    text = ["samples"] * name.endswith("populations") + ["before", "after"] * (
        name == "since_last_run"
    )
    return read_tsv(path, [column for column in NUMERIC if column not in text])


def joined(paths: Iterable[str | Path]) -> pd.DataFrame:
    return pd.concat(map(read_table, paths), ignore_index=True)


def tagged(table: pd.DataFrame, **columns: object) -> pd.DataFrame:
    """The table with constant columns in front."""
    return table.assign(**columns)[[*columns, *table.columns]]


def across_collections(paths: Iterable[str | Path]) -> pd.DataFrame:
    """Tables from `results/<collection>/tables/`, stacked under a `collection` column."""
    tables = [tagged(read_table(path), collection=Path(path).parents[1].name) for path in paths]
    return pd.concat(tables or [pd.DataFrame(columns=["collection"])], ignore_index=True)
