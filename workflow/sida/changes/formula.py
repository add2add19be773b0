"""A design that the user gives as a formula and a contrast, as PyDESeq2 takes them."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
import pandas as pd
from formulaic import Formula, SimpleFormula
from formulaic.errors import FormulaicError
from formulaic_contrasts import FormulaicContrasts
from scipy import linalg

from sida.core.columns import MISSING, as_text, batch_column, combined, recode, stored_column
from sida.core.comparisons import FEWEST_SAMPLES, Comparison, unfit
from sida.core.covariates import covariate_values
from sida.core.design import Design
from sida.core.errors import InputError
from sida.core.messages import choices, listed

GivenContrast = str | Sequence[str] | Sequence[float] | np.ndarray


@dataclass(frozen=True, kw_only=True)
class Contrast(Comparison):
    matrix: np.ndarray
    """The design's samples × the formula's coefficients."""
    terms: np.ndarray
    weights: np.ndarray
    title: tuple[str, str]

    @property
    def tested(self) -> np.ndarray:
        return self.matrix[self.samples] @ self.weights / (self.weights @ self.weights)

    @property
    def treated(self) -> np.ndarray:
        """The samples that lie above what the model's other columns give."""
        if not len(self.samples):
            return self.tested > 0
        others = self._others()
        return self.tested - others @ np.linalg.lstsq(others, self.tested)[0] > 1e-9

    @property
    def names(self) -> tuple[str, str]:
        return self.title

    def _others(self) -> np.ndarray:
        """Independent columns that span the model in which the contrast is zero."""
        others = (self.matrix[self.samples] @ linalg.null_space(self.weights[None])).round(12)
        pivots = linalg.qr(others, mode="r", pivoting=True)[1]
        return others[:, np.sort(pivots[: np.linalg.matrix_rank(others, 1e-7)])]

    def balanced(self) -> Self:
        return self

    def model(self) -> tuple[np.ndarray, list[str]]:
        adjusted = set(self.terms) - {"1", *self.terms[self.weights != 0]}
        return np.insert(self._others(), 1, self.tested, axis=1), sorted(adjusted)

    def _too_few(self) -> str:
        enough = len(self.samples) >= 2 * FEWEST_SAMPLES
        return (enough and self.unfit()) or f"it needs {FEWEST_SAMPLES} usable samples on each side"

    def unfit(self) -> str:
        return unfit(self.matrix[self.samples], self.terms, self.weights)


def _columns(formula: str, obs: pd.DataFrame, source: str) -> pd.DataFrame:
    """Those that the formula names, with their categories in order. It may run no code."""
    try:
        terms = SimpleFormula(Formula(formula))
    except (FormulaicError, SyntaxError) as error:
        raise InputError(
            f"The formula {formula!r} cannot be read. Write it as in '~ sex * condition'."
        ) from error
    columns = {}
    for factor in (factor for term in terms for factor in term.factors):
        grouped = re.fullmatch(r"C\((\w+)\)", factor.expr)
        if factor.eval_method.value == "python" and not grouped:
            raise InputError(f"The formula has {factor.expr!r}. Make that a column, and name it.")
        if factor.eval_method.value != "literal":
            name = grouped[1] if grouped else factor.expr
            stored = stored_column(obs, name, source, "formula")
            texts = recode(as_text(stored), MISSING)
            order = as_text(stored.astype("category").cat.categories).unique()
            groups = pd.Categorical(texts, [n for n in order if n and n in texts.categories])
            columns[name] = covariate_values(stored) if stored.dtype.kind in "iuf" else groups
    if not columns:
        raise InputError("The formula names no column. Write it as in '~ sex * condition'.")
    return pd.DataFrame(columns)


def _weights(model: FormulaicContrasts, given: GivenContrast | None) -> tuple[np.ndarray, str, str]:
    """The contrast as a vector, and the names of its baseline and its condition."""
    names = list(model.design_matrix.columns)
    parts = [given] if isinstance(given, str) else [] if given is None else list(given)
    if len(parts) == 1 and parts[0] in names:
        return 1.0 * np.equal(names, str(parts[0])), "", str(parts[0])
    if len(parts) == 3 and isinstance(parts[0], str) and parts[0] in model.data:
        factor, tested, baseline = as_text(np.array(parts, dtype=object))
        levels = dict(zip(as_text(known := model.data[factor].unique()), known, strict=True))
        for level in {tested, baseline} - levels.keys():
            raise InputError(f"The contrast: {factor!r} has no {level!r}. {choices(level, levels)}")
        if factor in names:  # a slope
            weights = (levels[tested] - levels[baseline]) * np.equal(names, factor)
        else:
            weights = np.asarray(model.contrast(factor, levels[baseline], levels[tested]))
        return weights, baseline, tested
    weights = pd.to_numeric(np.array(parts, dtype=object), errors="coerce").astype(float)
    if len(weights) != len(names) or not np.isfinite(weights).all():
        raise InputError(
            "Give the contrast as a column of the formula, its tested value and its baseline; as "
            f"one coefficient's name; or as a weight for each. They are {listed(names, 30)}."
        )
    return weights, "", " ".join(f"{w:+g} {n}" for w, n in zip(weights, names, strict=True) if w)


def contrast_of(
    formula: str, given: GivenContrast | None, obs: pd.DataFrame, own: pd.DataFrame, source: str
) -> Contrast:
    """`obs` is the user's, and `own` harmonised. Columns that vary within a sample divide it."""
    columns, own = _columns(formula, obs, source), own.reset_index(drop=True)
    parts, known = [own["condition"].array], own["condition"] != ""
    varied = columns[known].groupby([own["sample"], own["condition"]], observed=True).nunique()
    parts += [
        batch_column(obs, name, source, "sample") for name in columns if varied[name].max() > 1
    ]
    conditions = pd.Series(np.where(known, combined(parts), ""))
    design = Design.of(own[["sample"]], conditions, baseline=conditions[known].min())
    table = columns[known].groupby(design.codes[known]).first()
    used = table[whole := table.notna().all(axis=1).to_numpy()]
    groups = used.select_dtypes("category").apply(lambda own: own.cat.remove_unused_categories())
    model = FormulaicContrasts(used.assign(**groups), formula)
    weights, *names = _weights(model, given)
    if not weights.any() or len(weights) < 2:
        raise InputError("The contrast compares nothing. Give it two different values.")
    slices = model.design_matrix.model_spec.term_indices
    terms = np.repeat(list(map(str, slices)), list(map(len, slices.values())))
    matrix = model.design_matrix.reindex(table.index).to_numpy(float)
    about = {"matrix": matrix, "terms": terms, "weights": weights, "title": (names[0], names[1])}
    every = Contrast(design, 0, np.arange(len(table)), **about)
    return every.only(whole, "a column of the formula is not known for them")
