"""Columns that were not declared as the condition, but line up with the batches' differences."""

import re
import shlex
from collections.abc import Mapping, Sequence

import numpy as np
import pandas as pd
from scipy import sparse

from sida.core.blocks import Matrix, by_rows, stacked, take
from sida.core.cells import batch_columns
from sida.core.columns import combined, determines
from sida.core.design import CLEAR_SHARE, Design
from sida.core.findings import Findings
from sida.core.groups import capped_sample, rows_by_group
from sida.core.messages import listed
from sida.preprocess import VARIABLE_GENES, log_normalise

CELLS, RANKING_CELLS, TYPES = 10_000, 500, 10
RESPONDING_SHARE = 0.1
"""A column is named if it parts the batches in types that hold this share of the cells."""
FEW_BATCHES = 3
"""Up to this many batches, a column with a value for each may be a condition, and not an id."""
ORIGIN = re.compile(r"(study|data.?set|batch)(.?(id|name))?", re.IGNORECASE)
"""A column of such a name says where cells came from, and is not offered as the condition."""


def _could_be_condition(values: pd.Categorical, obs: pd.DataFrame) -> bool:
    levels, batches = set(values.categories) - {""}, obs["batch"].cat.categories
    few = len(batches) <= FEW_BATCHES and levels != set(batches)
    if not 2 <= len(levels) <= (len(batches) if few else len(batches) / 2):
        return False
    if "condition" in obs and determines(obs["condition"].array, values):
        return False
    declared = [column.array for _, column in batch_columns(obs).items()]
    declared += [obs[key].array for key in ("sample", "study") if key in obs]
    if "condition" in obs:
        declared += [combined([column, obs["condition"].array]) for column in declared]
    return few or not any(determines(d, values) and determines(values, d) for d in declared)


def _sample(blocks: Sequence[Matrix], rows: np.ndarray) -> sparse.csr_matrix:
    """Log expression of these rows of the stacked blocks, in their most expressed genes."""
    values = take(stacked(list(map(by_rows, blocks)) if len(blocks) > 1 else blocks), rows)
    seen = np.bincount(values[:: 1 + len(rows) // RANKING_CELLS].indices, minlength=values.shape[1])
    return log_normalise(values, np.sort(np.argsort(seen)[-VARIABLE_GENES:]))


def name_undeclared(
    others: Mapping[str, pd.Categorical],
    obs: pd.DataFrame,
    labels: pd.Categorical,
    blocks: Sequence[Matrix],
    findings: Findings,
) -> None:
    """Warn of each column whose groups differ, within types, beyond their own batches."""
    names = [name for name in others if "condition" in obs or not ORIGIN.fullmatch(name)]
    if not (others := {n: others[n] for n in names if _could_be_condition(others[n], obs)}):
        return
    rows = capped_sample(obs["batch"].array.codes, CELLS, np.random.default_rng(0))
    logged, types = _sample(blocks, rows), labels.codes[rows]
    largest = sorted(rows_by_group(types), key=len)[-TYPES:]
    adjusted = obs[["batch"]].iloc[rows]
    for name, values in others.items():
        design, tested, parted = Design.of(adjusted, values[rows]), 0, 0
        for members in largest:
            found = design.effects(*design.sample_means(logged, 1.0 * (types == types[members[0]])))
            if len(found.levels) > 1 and design.codes[members].max() >= 0:
                tested += len(members)
                parted += len(members) * (found.replicated() >= CLEAR_SHARE)
        if parted > RESPONDING_SHARE * tested:
            fix = (
                "The tests do not allow for it, and may find false changes. If it names the "
                "replicates, give it as --sample; if a technique, as one more --batch; and if "
                "anything else, as --covariate"
                if "condition" in obs
                else f"If it is biology, keep it with --condition {shlex.quote(name)} "
                "(condition_key in Python, condition_column in a sample sheet)"
            )
            findings.caveat(
                f"The column {name!r} ({listed(design.levels, 4)}) lines up with differences "
                f"between the batches, which are removed. {fix}. If it names studies, use --study."
            )
