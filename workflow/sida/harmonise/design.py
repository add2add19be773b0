"""Checks on the study's design: which types and conditions lie in which batches."""

import numpy as np
import pandas as pd
from scipy import sparse
from scipy.sparse.csgraph import connected_components
from scipy.special import entr

from sida.core import limits
from sida.core.cells import NO_CONDITION, design_of
from sida.core.comparisons import FEWEST_CELLS, Comparison
from sida.core.design import NO_BASELINE, NO_SAMPLES, Design
from sida.core.findings import Findings
from sida.core.messages import choices, counted, listed
from sida.labels.hierarchy import lineage
from sida.labels.tree import build_tree

SMALL_BATCH = 50
CONFOUNDED = 0.5
"""The share of the types' entropy that, once the batch explains it, draws a warning."""
SHOWN_ROWS, SHOWN_COLUMNS = 60, 12


def check_design(
    obs: pd.DataFrame, labels: pd.Categorical, baseline: str | None, findings: Findings
) -> None:
    """`obs` has the harmonised design columns."""
    batches = obs["batch"].array
    for values, limit, noun in (
        (batches, limits.BATCHES, "batches"),
        (labels, limits.TYPES, "types"),
    ):
        if (count := len(set(values.categories) - {""})) > limit:
            findings.errors.append(
                f"There are {count:,} {noun}; the limit is {limit:,}. Merge some."
            )
            return
    counts = _crossed(labels, batches)
    findings.tables["Cells by type and batch"] = _laid_out(counts)
    _check_batches(counts.sum(axis=0), findings)
    _check_types(counts.drop(index="", errors="ignore"), findings)
    if "condition" in obs:
        findings.tables["Cells by type and condition"] = _laid_out(
            _crossed(labels, obs["condition"].array).rename(columns={"": NO_CONDITION})
        )
        _check_conditions(obs, labels, baseline, findings)
    elif baseline is not None:
        findings.errors.append(f"There is a baseline, {baseline!r}, but no condition. Name both.")


def _check_conditions(
    obs: pd.DataFrame, labels: pd.Categorical, baseline: str | None, findings: Findings
) -> None:
    if not (design := design_of(obs, baseline)):
        findings.caveat(
            f"The condition has fewer than two values ({listed(obs['condition'].unique())}), so "
            "there is nothing to keep or to test. Check the column."
        )
        return
    if baseline is not None and baseline not in design.levels:
        fix = choices(baseline, design.levels)
        findings.errors.append(f"The baseline, {baseline!r}, is no condition. {fix}")
    elif design.baseline is None:
        findings.caveat(f"Nothing can be tested, as {NO_BASELINE}: {listed(design.levels)}.")
    else:
        baseline = str(design.levels[design.baseline])
        findings.notes.append(f"Baseline: {baseline!r}.")
    if design.readings:
        findings.caveat(
            f"Nothing can be tested, as {NO_SAMPLES}. Until then, the embedding keeps the "
            "condition only as far as it stands out whichever column is the replicate."
        )
    else:
        _check_samples(obs[design.codes >= 0], design, findings)
    for comparison in () if design.untestable else Comparison.all_of(design):
        check_comparison(comparison, labels, findings)
    if design.confounded:
        findings.caveat(
            f"The design cannot tell the condition from {listed(design.confounded)}. The "
            "difference is taken for the condition's, but may be technical. Only samples that "
            "break the tie can settle it."
        )
    if missing := int((design.codes < 0).sum()):
        place = "as a condition of their own" if baseline is None else f"with {baseline!r}"
        findings.caveat(
            f"There is no condition for {counted(missing, 'cell')}. They are aligned {place}, and "
            "are in no test. Give them one, if it is known."
        )


def _check_samples(obs: pd.DataFrame, design: Design, findings: Findings) -> None:
    """`obs` has the cells with a condition."""
    counts = _crossed(obs.get("sample", obs["batch"]).array, obs["condition"].array)
    counts = counts.loc[counts.any(axis=1), design.levels]
    findings.tables["Cells by sample and condition"] = _laid_out(counts)
    sources = obs.groupby(design.codes[design.codes >= 0])["dataset"].nunique()
    if "sample" in obs and len(joined := design.names[sources > 1]):
        findings.warnings.append(
            f"Several data sets have the samples {listed(joined)}. Each is taken for one "
            "replicate. If they are different ones, give them different names."
        )
    if design.scores is not None:  # a trend needs no replicates of a value
        return
    if len(single := design.levels[np.bincount(design.conditions) == 1]) == len(design.levels):
        findings.caveat(
            f"Each condition has one sample ({listed(single)}), so nothing shows how much samples "
            "differ. Their whole difference was kept, batch effect included, and not tested."
        )
    elif len(single):
        findings.caveat(
            f"There is one sample of {listed(single)}. Its difference was kept as far as it "
            "exceeds that between the other conditions' samples, and not tested."
        )


def check_comparison(whole: Comparison, labels: pd.Categorical, findings: Findings) -> None:
    """Say what the tests will do."""
    row, design = (own := whole.balanced()).row(), whole.design
    pair = f"{row['condition']!r} against {row['baseline']!r}"
    if row["reason"]:
        if whole.sizes.min() > 1:  # a single sample has its own warning
            findings.caveat(f"{pair} cannot be tested: {row['reason']}. {row['notes']}")
        return
    how = f"compared within {listed(within)}" if (within := own.model()[1]) else "unpaired"
    said = f"{pair}: {row['samples']} and {row['baseline_samples']} samples, {how}. {row['notes']}"
    findings.notes.append(said.strip())
    sides = [labels[np.isin(design.codes, own.samples[own.treated == side])] for side in (1, 0)]
    first, second = (side.value_counts().drop("", errors="ignore") for side in sides)
    alone = [a.index[(a >= FEWEST_CELLS) & (b == 0)] for a, b in ((first, second), (second, first))]
    if all(map(len, alone)):
        findings.caveat(
            f"{pair}: only the first has {listed(alone[0])}, and only the second "
            f"{listed(alone[1])}. If they are other names of the same cells, their changes in "
            "abundance are false: give them one cell_type in a label table."
        )


def _crossed(rows: pd.Categorical, columns: pd.Categorical) -> pd.DataFrame:
    shape = len(rows.categories), len(columns.categories)
    counts = sparse.coo_matrix((np.ones(len(rows), int), (rows.codes, columns.codes)), shape)
    return pd.DataFrame(counts.toarray(), rows.categories, columns.categories)


def _laid_out(counts: pd.DataFrame) -> str:
    """As a table, or if that would be too wide, as each row's total and its largest counts."""
    shown = counts.rename(index={"": "(unlabelled)"}).iloc[:SHOWN_ROWS]
    if shown.shape[1] <= SHOWN_COLUMNS:
        text = shown.astype(str).replace("0", ".").to_string()
    else:
        text = "\n".join(
            f"{name}: {row.sum():,} in {listed(row[row > 0].sort_values().index[::-1], 3)}"
            for name, row in shown.iterrows()
        )
    return text + (f"\n(the first of {len(counts):,} rows)" if len(counts) > SHOWN_ROWS else "")


def _check_batches(sizes: pd.Series, findings: Findings) -> None:
    if len(sizes) == 1:
        findings.caveat(
            "There is one batch, so there is nothing to integrate. Check the batch column."
        )
    if len(small := sizes[sizes < SMALL_BATCH]):
        findings.warnings.append(
            f"Batches of under {SMALL_BATCH} cells: {listed(small.index)}. They are kept, with "
            "fewer neighbours and components. Merge them if they share a protocol."
        )


def _check_types(counts: pd.DataFrame, findings: Findings) -> None:
    if counts.empty:
        findings.warnings.append(
            "No cell has a label. sida_plus finds populations; other supervised methods need one."
        )
        return
    labelled = counts.sum(axis=0) > 0
    if not labelled.all():
        findings.notes.append(f"Batches without labels: {listed(counts.columns[~labelled])}.")
    if labelled.sum() > 1:
        sizes = counts.T.stack().loc[lambda cells: cells > 0]
        tree = build_tree(sizes.to_dict())  # synonyms tie batches as one name does
        by_node = sizes.groupby(
            [[tree.nodes[use] for use in sizes.index], sizes.index.get_level_values(0)]
        )
        _check_confounding(by_node.sum().unstack(fill_value=0), tree.parents, findings)


def _check_confounding(counts: pd.DataFrame, parents: dict[str, str], findings: Findings) -> None:
    present = (counts.to_numpy() > 0).astype(np.float32)
    if len(private := counts.index[present.sum(axis=1) == 1]):
        findings.notes.append(
            f"Types in one batch only, which no method can tell from a batch effect: "
            f"{listed(private, 10)}."
        )
    under = np.array([counts.index.isin(lineage(node, parents)) for node in counts.index])
    groups, group = connected_components(present.T @ under @ present, directed=False)
    if groups > 1:
        apart = counts.columns[group != np.bincount(group).argmax()]
        findings.caveat(
            f"Confounding: {listed(apart)} and the other batches have no type in common by name, "
            "so only expression can tie them together. Check which labels were matched, or draft a "
            "table with `sida labels`."
        )
    joint = counts.to_numpy() / counts.to_numpy().sum()
    of_types, of_batches, of_both = (
        entr(shares).sum() / np.log(2) for shares in (joint.sum(axis=1), joint.sum(axis=0), joint)
    )
    mutual = of_types + of_batches - of_both
    if mutual > CONFOUNDED * of_types > 0:
        findings.caveat(
            f"Confounding: the batch explains {mutual / of_types:.0%} of the variation in type "
            f"({mutual:.2f} bits), so methods that mix batches may merge types. Read the "
            "overcorrection scores."
        )
