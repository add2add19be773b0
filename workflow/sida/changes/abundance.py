"""Each type's share of each sample, and whether a condition changed it.

When one type grows, every other's share falls. So log counts are compared, and the change that
most types have in common is taken out, as in LinDA (Zhou et al. 2022).
"""

import numpy as np
import pandas as pd
from scipy import stats

from sida.changes.comparisons import comparisons
from sida.core.design import TINY, Design

PSEUDOCOUNT = 0.5
FEWEST_TYPES = 3


def by_sample(bulk_obs: pd.DataFrame) -> pd.DataFrame:
    """From the pseudobulks' `obs`, with a row for the types that a sample lacks too."""
    named = bulk_obs.astype(dict.fromkeys(["sample", "condition", "cell_type"], object))
    cells = named.set_index(["sample", "condition", "cell_type"])["cells"].unstack(fill_value=0)
    table = cells.stack().rename("cells").reset_index()
    return table.assign(share=table["cells"] / table.groupby("sample")["cells"].transform("sum"))


def tests(shares: pd.DataFrame, design: Design, baseline: int) -> pd.DataFrame:
    """A row for each type and comparison, from `by_sample`."""
    cells = shares.pivot(index="sample", columns="cell_type", values="cells")
    cells = cells.reindex(design.names, fill_value=0)
    sizes, logs = cells.sum(axis=1).to_numpy(), np.log2(cells.to_numpy() + PSEUDOCOUNT)
    means, parts = shares.groupby(["condition", "cell_type"])["share"].mean(), []
    for level, row in comparisons(design, baseline, np.flatnonzero(sizes)):
        table = pd.DataFrame({"cell_type": cells.columns, **row})
        for column, key in (("share", "condition"), ("baseline_share", "baseline")):
            table[column] = [means.get((row[key], name), np.nan) for name in cells.columns]
        if len(cells.columns) < FEWEST_TYPES:
            table["reason"] = f"with under {FEWEST_TYPES} types, none can serve as the reference"
        elif not row["reason"]:
            found = design.effects(logs - logs.mean(axis=1, keepdims=True), sizes)
            change, variance = found.difference(*np.searchsorted(found.levels, [level, baseline]))
            table["log2_fold_change"] = change = change - np.median(change)
            # The median is itself uncertain, by about π / 2n of a usual type's variance.
            variance = variance + np.pi / 2 * np.median(variance) / len(change) + TINY
            table["standard_error"] = np.sqrt(variance)
            table["p_value"] = 2 * stats.t.sf(np.abs(change) / np.sqrt(variance), found.freedom)
            table["adjusted_p_value"] = stats.false_discovery_control(table["p_value"])
        parts.append(table)
    return pd.concat(parts)
