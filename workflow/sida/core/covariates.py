"""Columns of a design that may be numbers: covariates, and a condition that is a trend."""

import numpy as np
import pandas as pd
from scipy import sparse

from sida.core.columns import MISSING, as_text, recode

COVARIATE = "covariate: "
"""The harmonised cells keep each covariate under this prefix."""
TREND = "condition: value"
"""Their column of the number that each cell's condition stands for, where it is a trend."""
FEWEST_VALUES = 3
"""Two conditions are a pair, whatever they are called."""


def numbers(texts: pd.Categorical) -> np.ndarray | None:
    """With NaN where a text is empty; or None, unless all the others are numbers."""
    values = pd.to_numeric(texts.categories, errors="coerce").to_numpy(float)
    return values[texts.codes] if np.isfinite(values[texts.categories != ""]).all() else None


def trend_values(stored: pd.Series) -> np.ndarray | None:
    """A numeric column's values, or each cell's rank in an ordered one."""
    if isinstance(stored.dtype, pd.CategoricalDtype) and stored.cat.ordered:
        return stored.cat.codes.where(stored.notna()).to_numpy(float)
    return numbers(as_text(stored)) if stored.dtype.kind in "iuf" else None


def covariate_values(stored: pd.Series) -> pd.Series:
    """Floats or text. Numbers that are stored as text count, unless they are codes: 1, 2, 3, …"""
    values = numbers(texts := recode(as_text(stored), MISSING))
    used = set() if values is None else set(np.unique(values[texts != ""]))
    coded = used <= set(range(len(used) + 1)) and stored.dtype.kind not in "iuf"
    return pd.Series(texts if values is None or coded else values)


def of_samples(values: pd.Series, codes: np.ndarray) -> np.ndarray:
    """Samples × a standardised number, or × the shares of a column's groups. NaN is unknown."""
    if values.dtype.kind == "f":
        means = values.groupby(codes).mean()
        return ((means - means.mean()) / (means.std() or 1)).round(9).to_numpy()[:, None]
    groups = as_text(values)
    cells = sparse.coo_matrix((np.ones(len(codes)), (codes, groups.codes))).toarray()
    known = pd.DataFrame(cells * (groups.categories != ""))
    return known.div(known.sum(axis=1), axis=0).to_numpy()


def level_scores(values: np.ndarray, levels: np.ndarray) -> np.ndarray | None:
    """Each level's place from 0 to 1, if there are enough and each has a value of its own."""
    found = pd.Series(values).groupby(levels).agg(["min", "max"])
    if not (found["min"] == found["max"]).all() or found["min"].nunique() < FEWEST_VALUES:
        return None
    scores = found["min"].to_numpy()
    return (scores - scores.min()) / np.ptp(scores)
