"""Each type's share of each sample, and whether a condition changed it.

A type's cells are negative binomial counts, with the sample's size as their offset. When one type
grows, every other's share falls, so the median type's change is taken out (Zhou et al. 2022).
"""

import numpy as np
import pandas as pd
from scipy import stats

from sida.changes.regression import dispersions_of, fit, misfit, with_adjusted
from sida.core.comparisons import FEWEST_CELLS, Comparison

FEWEST_TYPES = 3
LEAST_EXPECTED = 5
"""A type serves as a reference if, with no change, both conditions would have this many cells."""
LEAST_MEAN = 0.01
FIRST_DISPERSION, DISPERSIONS = 0.1, (1e-6, 100.0)


def by_sample(bulk_obs: pd.DataFrame) -> pd.DataFrame:
    """From the pseudobulks' `obs`, with a row for the types that a sample lacks too."""
    named = bulk_obs.astype(dict.fromkeys(["sample", "condition", "cell_type"], object))
    cells = named.set_index(["sample", "condition", "cell_type"])["cells"].unstack(fill_value=0)
    table = cells.stack().rename("cells").reset_index()
    return table.assign(share=table["cells"] / table.groupby("sample")["cells"].transform("sum"))


class _Fit:
    """One type's counts, in the samples of a comparison."""

    def __init__(self, cells: np.ndarray, sizes: np.ndarray, comparison: Comparison) -> None:
        self.cells, self.sizes, self.model = cells[:, None], sizes, comparison.model()[0]
        first = np.full(1, FIRST_DISPERSION)
        means = fit(self.cells, sizes, self.model, first, LEAST_MEAN)[1].clip(LEAST_MEAN)
        self.dispersion = dispersions_of(self.cells, means, self.model, DISPERSIONS, first)
        found, self.means, _, variances = fit(
            self.cells, sizes, self.model, self.dispersion, LEAST_MEAN
        )
        self.change, self.error = found[1, 0] / np.log(2), variances[1, 0] ** 0.5 / np.log(2)
        self.expected = np.bincount(comparison.treated, sizes).min() * cells.sum() / sizes.sum()

    def against(self, median: float, variance: float) -> dict[str, float]:
        """An F test of the likelihood ratio, against a change that has its own `variance`."""
        treated, reduced = self.model[:, 1], np.delete(self.model, 1, axis=1)
        offsets = self.sizes * 2 ** (median * treated)
        null = fit(self.cells, offsets, reduced, self.dispersion, LEAST_MEAN)[1]
        worse, best = (misfit(self.cells, each, self.dispersion)[0] for each in (null, self.means))
        ratio = 2 * (worse - best) / (1 + variance / self.error**2)
        return {
            "log2_fold_change": self.change - median,
            "standard_error": np.sqrt(self.error**2 + variance),
            "p_value": stats.f.sf(ratio, 1, len(treated) - self.model.shape[1]),
        }


def tests(shares: pd.DataFrame, comparison: Comparison) -> pd.DataFrame:
    """A row for each type, from `by_sample`. Its `sample` lists those that were compared."""
    table = shares.pivot(index="sample", columns="cell_type", values="cells")
    table = table.reindex(comparison.design.names, fill_value=0)
    sizes, rows, fits = table.sum(axis=1).to_numpy(), {}, {}
    typed = comparison.only(sizes > 0, "none of their cells has a type").balanced()
    for name in table:
        cells, own = table[name].to_numpy(), typed
        for column, values in typed.design.crossed.items():
            found = values @ (cells[typed.samples] @ values[typed.samples]) > 0
            own = own.only(found, f"no sample with the same {column!r} has this type")
        means = pd.Series(cells[own.samples] / sizes[own.samples]).groupby(own.tested).mean()
        shown = {"share": means.get(1.0, np.nan), "baseline_share": means.get(0.0, np.nan)}
        rows[name] = row = own.row() | shown | {"sample": table.index[own.samples]}
        if not row["reason"] and cells[own.samples].sum() < FEWEST_CELLS:
            row["reason"] = f"the samples have fewer than {FEWEST_CELLS} such cells in all"
        if not row["reason"]:
            fits[name] = _Fit(cells[own.samples], sizes[own.samples], own)
    common = [(f.change, f.error**2) for f in fits.values() if f.expected >= LEAST_EXPECTED]
    for name, fitted in fits.items():
        if len(common) < FEWEST_TYPES:
            rows[name]["reason"] = f"a test needs {FEWEST_TYPES} common types as its reference"
        else:
            # The median is itself uncertain, by about π / 2n of a usual type's variance.
            median, variance = np.median(common, axis=0)
            rows[name] |= fitted.against(median, np.pi / 2 * variance / len(common))
            note = f"The median type's share changed {2**median:.2f}-fold, which is taken out."
            rows[name]["notes"] = f"{rows[name]['notes']} {note}".strip()
    return with_adjusted(pd.DataFrame.from_dict(rows, orient="index")).reset_index(
        names="cell_type"
    )
