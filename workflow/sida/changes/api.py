"""`sida.compare`, on one AnnData. The command `sida compare` calls it too."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np
from anndata import AnnData

from sida.benchmark.enrichment import read_gmt
from sida.changes.formula import GivenContrast, contrast_of
from sida.changes.result import Changes
from sida.changes.study import changes, comparisons_of
from sida.core.cells import Cells
from sida.core.columns import as_text, loaded, text_of
from sida.core.comparisons import FEWEST_SAMPLES, Comparison
from sida.core.design import NO_BASELINE
from sida.core.errors import InputError, warn
from sida.core.findings import Findings
from sida.core.messages import choices, counted, listed, option
from sida.core.parallel import available, using
from sida.harmonise.collection import stored_embedding
from sida.harmonise.design import check_comparison
from sida.harmonise.single import cells_from
from sida.labels.hierarchy import lineage, true_labels
from sida.labels.table import GivenTable
from sida.labels.tree import build_tree
from sida.methods import catalogue


def _listing(names: str | Sequence[str] | None) -> list[str]:
    return [names] if isinstance(names, str) else [] if names is None else list(names)


def _embedding(adata: AnnData, key: str | None, source: str) -> np.ndarray | None:
    """By default that of `sida_plus`, or else of the last `integrate`."""
    runs = found if isinstance(found := adata.uns.get("sida"), Mapping) else {}
    keys = {k: run for run in (catalogue.DEFAULT, *reversed(list(runs))) for k in (f"X_{run}", run)}
    if not (key := key or next((key for key in keys if key in adata.obsm), None)):
        return None
    if isinstance(run := runs.get(keys.get(key)), Mapping) and run.get("condition_key") == "":
        warn([f"{key} was made without the condition, so it may have lost states. Declare it."])
    return stored_embedding(adata, key, source)


def _at_level(cells: Cells, level: int) -> np.ndarray:
    """Each cell's type at this depth of the tree, or its own if that lies higher."""
    if level < 1:
        raise InputError(f"{option('level')} is {level}. The broadest types are at level 1.")
    uses = list(
        zip(cells.obs.get("study", cells.obs["dataset"]), cells.labels.tolist(), strict=True)
    )
    counts = Counter(use for use in uses if use[1])
    tree = build_tree(counts, cells.parents, cells.declared, cells.terms, cells.tissue)
    names = {use: lineage(node, tree.parents)[-level:][0] for use, node in tree.nodes.items()}
    return np.array([names.get(use, "") for use in uses])


def _comparisons(
    cells: Cells, names: Mapping[str, str | None], trend: bool | None, source: str
) -> list[Comparison]:
    """Or a refusal that says what is not known. The design's columns get the user's `names`."""
    design, baseline = cells.expression.design, cells.expression.baseline
    assert design
    if baseline is not None and baseline not in design.levels:
        fix = choices(baseline, design.levels)
        raise InputError(f"{source}: the baseline, {baseline!r}, is no condition. {fix}")
    crossed = {names.get(name) or name: shares for name, shares in design.crossed.items()}
    confounded = tuple(names.get(name) or name for name in design.confounded)
    found = comparisons_of(replace(design, crossed=crossed, confounded=confounded), trend)
    if found[0].design.baseline is None:
        raise InputError(f"{source}: {NO_BASELINE}: {listed(design.levels)}.")
    return found


def compare(
    adata: AnnData,
    sample_key: str,
    condition_key: str,
    label_key: str,
    *,
    baseline: str | None = None,
    covariate_keys: str | Sequence[str] = (),
    batch_key: str | Sequence[str] = (),
    study_key: str | None = None,
    trend: bool | None = None,
    formula: str | None = None,
    contrast: GivenContrast | None = None,
    level: int | None = None,
    use_rep: str | None = None,
    gene_sets: str | Path | None = None,
    tissue: str | None = None,
    label_table: GivenTable | None = None,
    layer: str | None = None,
    values: str = "auto",
    gene_column: str | None = None,
    seed: int = 0,
    threads: int | None = None,
    _source: str = "adata",
) -> Changes:
    """Test [what a condition changed](conditions.md) in each type. `adata` is not changed.

    Parameters
    ----------
    adata
        Cells × genes, with counts. It may be backed.
    sample_key
        The column of `obs` that holds the biological replicate, such as the donor. One that has
        several conditions is paired.
    condition_key
        The column that holds the treatment or disease. Cells without one are in no test.
    label_key
        The column that holds the types or clusters. Cells without one are in no test.
    baseline
        The condition that the others are compared with. It need not be given if exactly one is a
        plain control, such as `"ctrl"`.
    covariate_keys
        Columns to adjust for, such as `["age", "sex"]`. Numbers are slopes, and text is groups.
    batch_key, study_key
        Technical columns, such as the kit, and the study. Samples are compared within each.
    trend
        Whether the conditions are [a trend](conditions.md#doses-and-time-courses). By default they
        are if their column is numeric or ordered, with three values or more.
    formula, contrast
        [A design of your own](conditions.md#two-factors-and-their-interaction), as PyDESeq2 takes
        it: such as `"~ sex * condition"`, and `["condition", "drug", "ctrl"]` or a vector. The
        contrast may also be one coefficient's name.
    level
        Test at this depth of the [tree of types](labels.md), where 1 is the broadest.
    use_rep
        The key in `obsm` of the embedding in which [states](conditions.md#states) are sought. By
        default that of `integrate`. With none, the other tests still run.
    gene_sets
        A GMT file of sets to test among the changed genes.
    tissue, label_table, layer, values, gene_column, threads
        As for `integrate`.
    seed
        Draws the neighbourhoods.

    Returns
    -------
    Changes
        The DataFrames `responses`, `genes`, `gene_sets`, `abundance`, `states` and `cells`, and
        the AnnData `pseudobulk`. Printed, it is a summary.

    Examples
    --------
    >>> adata.obs["treatment"] = ["ctrl", "drug"] * (adata.n_obs // 2)
    >>> sida.integrate(adata, "batch", "cell_type", condition_key="treatment")
    >>> result = sida.compare(adata, "batch", "treatment", "cell_type")
    >>> changed = result.genes.query("adjusted_p_value < 0.05 and not ambient")
    >>> result.responses["baseline"].iloc[0]
    'ctrl'
    """
    source, findings, obs = _source, Findings(), loaded(adata.obs)
    covariates, batches = _listing(covariate_keys), _listing(batch_key)
    if formula is None and contrast is not None:
        raise InputError(f"A contrast needs a formula. Give {option('formula')} too.")
    if formula is not None and (covariates or batches or trend is not None or baseline is not None):
        raise InputError(
            "A formula is the whole design. Put covariates and batch columns into it, and the "
            "baseline into the contrast."
        )
    sets, embedding = read_gmt(gene_sets) if gene_sets else (), _embedding(adata, use_rep, source)
    with using(threads or available()):
        cells, _ = cells_from(
            adata,
            batch_key=[sample_key, *batches],
            sample_key=sample_key,
            condition_key=condition_key,
            label_key=label_key,
            study_key=study_key,
            covariate_key=covariates,
            baseline=baseline if baseline is None else text_of(baseline),
            label_table=label_table,
            tissue=tissue,
            layer=layer,
            values=values,
            gene_column=gene_column,
            source=source,
            findings=findings,
            design=False,
        )
        if not (design := cells.expression.design) or design.readings or not len(cells.types):
            raise InputError(
                f"{source}: a comparison needs two conditions in {condition_key!r}, a sample in "
                f"{sample_key!r} for each of their cells, and labels in {label_key!r}."
            )
        types = true_labels(cells) if level is None else _at_level(cells, level)
        if formula is None:
            names = {"batch": sample_key, "sample": sample_key, "study": study_key}
            comparisons = _comparisons(cells, names, trend, source)
        else:
            comparisons = [contrast_of(formula, contrast, obs, cells.obs, source)]
        _check(comparisons, types, findings, source)
        warn(findings.warnings)
        return changes(cells.expression, types, comparisons, embedding, sets, seed)


def _check(
    comparisons: Sequence[Comparison], types: np.ndarray, findings: Findings, source: str
) -> None:
    design = comparisons[0].design
    usable = [each.balanced() for each in comparisons]
    reasons = [own.unfit() for own in usable if len(own.samples) >= 2 * FEWEST_SAMPLES]
    if reasons and all(reasons):
        raise InputError(f"{source}: the design cannot be fitted, as {reasons[0]}.")
    for each in comparisons:
        check_comparison(each, as_text(types), findings)
        if each.sizes.min() < FEWEST_SAMPLES:
            findings.caveat(f"{each.names[1]!r} cannot be tested: {each.row()['reason']}.")
    if design.confounded:
        findings.caveat(
            f"The design cannot tell the condition from {listed(design.confounded)}. The "
            "difference is taken for the condition's, but may be technical."
        )
    if missing := int((design.codes < 0).sum()):
        findings.caveat(f"{counted(missing, 'cell')} without a condition are in no test.")
