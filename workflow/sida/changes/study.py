"""All that is asked of a condition, as tidy tables."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np
import pandas as pd
from anndata import AnnData

from sida.benchmark import enrichment
from sida.changes import abundance, ambient, differential
from sida.changes.pseudobulk import pseudobulk
from sida.changes.regression import with_adjusted
from sida.changes.result import Changes
from sida.changes.states import states
from sida.core.cells import Expression
from sida.core.columns import as_text
from sida.core.comparisons import FDR, FEWEST_CELLS, FEWEST_SAMPLES, Comparison
from sida.core.covariates import level_scores, numbers
from sida.core.design import Design, Effects
from sida.core.errors import InputError
from sida.core.groups import rows_by_group
from sida.core.measured import MEASURED
from sida.core.messages import counted, listed

PAIR = ["cell_type", "condition", "baseline"]
SHARES, SIZES = ["share", "baseline_share"], ["samples", "baseline_samples"]
CHANGE = ["log2_fold_change", "adjusted_p_value"]
TEST = ["log2_fold_change", "standard_error", "p_value", "adjusted_p_value"]
GENES = ["genes_tested", "genes_up", "genes_down"]
TERM = ["term", "description", "overlap", "term_size", "list_size", "background_size"]
WHY = ["reason", "notes"]
COLUMNS = {
    "responses": [*PAIR, "strength", "replicated", *GENES, *SIZES, "adjusted_for", *WHY],
    "genes": [*PAIR, "gene", "mean_count", *TEST, "ambient", "ambient_from"],
    "gene_sets": [*PAIR, "direction", *TERM, "fold_enrichment", *TEST[2:], "genes"],
    "abundance": [*PAIR, *SHARES, *TEST, *SIZES, *WHY],
    "abundance_by_sample": ["sample", "condition", "cell_type", "cells", "share", "compared"],
    "states": ["state", *PAIR, "cells", *SHARES, *CHANGE, *SIZES, "markers", "found_in"],
    "cells": ["condition", *CHANGE, "significant", "state"],
}
NO_COUNTS = (
    "its values are not counts. Give raw counts; or, if they are counts with fractions, say so "
    "with --values counts (values in Python or in a sample sheet)"
)
ABSENT = (
    "No cell of any type has a count of {} in one condition. If files with different genes were "
    "joined, these were not measured there: give each file a row of a sample sheet."
)


def comparisons_of(design: Design | None, trend: bool | None = None) -> list[Comparison]:
    """`trend` overrides what the condition's column implies."""
    if design and trend is False:
        design = replace(design, scores=None)
    elif design and trend and design.scores is None:
        values = numbers(as_text(design.levels))
        scores = None if values is None else level_scores(values, np.arange(len(values)))
        if scores is None:
            raise InputError(
                f"A trend needs three values or more in order, and not {listed(design.levels)}. "
                "Give the conditions as numbers, or as an ordered categorical."
            )
        design = replace(design, scores=scores, baseline=int(scores.argmin()))
    return Comparison.all_of(design) if design else []


def _strength(comparison: Comparison, means: np.ndarray, sizes: np.ndarray) -> dict[str, float]:
    """The distance between the conditions' mean log expression.

    The samples' noise is taken off its square, so that rare types do not seem to respond more.
    """
    if comparison.row()["reason"]:
        return {}
    model, used = comparison.model()[0], comparison.samples
    model[:, 0] -= model[:, 1]  # so that the first two coefficients differ by the tested one
    found = Effects.fitted(np.arange(2), model, means[used], sizes[used])
    change, variance = found.difference(0, 1)
    strength = max(change @ change - variance.sum(), 0) ** 0.5
    return {"strength": strength, "replicated": found.replicated()}


def _fits(
    whole: Comparison, counts: pd.DataFrame, measured: np.ndarray
) -> Iterator[tuple[pd.DataFrame, list[str]]]:
    """Each gene in the samples that measured it. Both tables are the design's samples × genes."""
    patterns = pd.factorize(np.array(list(map(bytes, measured[whole.samples].T)), dtype=object))[0]
    parts: dict[bytes, tuple[Comparison, list[int]]] = {}
    for genes in rows_by_group(patterns):
        own = whole.only(measured[:, genes[0]], "").balanced()
        parts.setdefault(own.samples.tobytes(), (own, []))[1].extend(genes)
    for own, columns in parts.values():
        if own.row()["reason"]:
            continue
        least = max(np.unique(own.tested, return_counts=True)[1].min(), FEWEST_SAMPLES)
        usable = counts.iloc[own.samples, measured[own.samples].all(axis=0)]
        usable = differential.expressed(usable, least)
        wanted = usable.columns.intersection(counts.columns[columns])
        if len(wanted) and usable.shape[1] >= differential.FEWEST_GENES:
            table, said = differential.genes(usable, own.model()[0])
            yield table[table["gene"].isin(wanted)], said


def _genes(comparison: Comparison, bulk: AnnData, name: str) -> tuple[dict, pd.DataFrame]:
    """One type's row of `responses`, and its genes."""
    names, typed = comparison.design.names, bulk[bulk.obs["cell_type"] == name]
    rows = pd.Index(typed.obs["sample"]).get_indexer(names)
    counts = typed.to_df().iloc[rows].set_axis(names)
    own = comparison.only(counts.any(axis=1).to_numpy(), "they have no counts").balanced()
    if (row := own.row())["reason"]:
        lost = not comparison.balanced().row()["reason"]
        return row | {"reason": NO_COUNTS} if lost else row, pd.DataFrame()
    measured = np.asarray(typed.layers.get(MEASURED, np.ones(typed.shape, dtype=bool)))[rows]
    if not (fits := list(_fits(own, counts, measured))):
        few = f"fewer than {differential.FEWEST_GENES} genes have enough counts"
        return row | {"reason": few}, pd.DataFrame()
    table = with_adjusted(pd.concat([table for table, _ in fits], ignore_index=True))
    said = list(dict.fromkeys(message for _, messages in fits for message in messages))
    found = table[table["adjusted_p_value"] < FDR].set_index("gene")["log2_fold_change"]
    sides = (bulk.obs["sample"].isin(names[own.samples[own.treated == side]]) for side in (0, 1))
    silent = np.min([side.to_numpy() @ bulk.X for side in sides], axis=0) == 0
    if len(absent := found.index.intersection(bulk.var_names[silent])):
        said.insert(0, ABSENT.format(listed(absent, 20)))
    if lacking := np.ptp(1 * measured[own.samples], axis=0).sum():
        some = f"Only some samples measured {counted(lacking, 'gene')}"
        said.insert(0, f"{some}. Each is tested in those, if both sides have enough.")
    leaked = ambient.sources(bulk, own, name, found).reindex(table["gene"], fill_value="").array
    row |= {"genes_up": (found > 0).sum(), "genes_down": (found < 0).sum()}
    row |= {"genes_tested": table["p_value"].count(), "adjusted_for": ", ".join(own.model()[1])}
    row |= {"notes": " ".join([*own.notes, *said])}
    table = table.assign(ambient=leaked != "", ambient_from=leaked)
    return row, table.sort_values("p_value", kind="stable")


def _enriched(
    genes: pd.DataFrame, gene_sets: Sequence[enrichment.GeneSet]
) -> Iterator[pd.DataFrame]:
    """Among the first genes that pass in each direction, against all that were tested."""
    ranked = genes[genes["p_value"].notna() & ~genes["ambient"]]
    found = ranked[ranked["adjusted_p_value"] < FDR]
    if len(found) and (tested := enrichment.tested_sets(gene_sets, ranked["gene"])):
        for raised, hits in found.groupby(found["log2_fold_change"] > 0)["gene"]:
            table = enrichment.best_terms(hits[: enrichment.TOP], tested, len(ranked))
            yield table.assign(direction="up" if raised else "down")


def _table(name: str, parts: list[pd.DataFrame]) -> pd.DataFrame:
    parts = [part for part in parts if len(part)] or [pd.DataFrame()]
    table = pd.concat(parts, ignore_index=name != "cells").reindex(columns=COLUMNS[name])
    kinds = dict.fromkeys(GENES + SIZES, "Int64") | {"ambient": bool, "significant": bool}
    kinds |= {"state": "category"} if name == "cells" else {}
    table = table.astype({column: kind for column, kind in kinds.items() if column in table})
    return table.rename_axis("cell" if name == "cells" else None)


def changes(
    expression: Expression,
    types: np.ndarray,
    comparisons: Sequence[Comparison],
    embedding: np.ndarray | None = None,
    gene_sets: Sequence[enrichment.GeneSet] = (),
    seed: int = 0,
) -> Changes:
    """The comparisons share a design. Without any, or a typed cell, everything is empty."""
    parts, wide = {name: list[pd.DataFrame]() for name in COLUMNS}, expression.all_genes
    if gene_sets:
        enrichment.check_sets(gene_sets, wide.genes.tolist(), "the")
    bulk = pseudobulk(wide, design := comparisons[0].design, types) if comparisons else AnnData()
    for name in bulk.obs["cell_type"].cat.categories if len(bulk) else ():
        means, sizes = design.sample_means(expression.logged_variable, 1.0 * (types == name))
        for each in comparisons:
            own = each.only(sizes >= FEWEST_CELLS, f"they have under {FEWEST_CELLS} such cells")
            row, genes = _genes(own, bulk, name)
            row |= _strength(own.balanced(), means, sizes) | {"cell_type": name}
            pair = {key: row[key] for key in PAIR}
            parts["responses"].append(pd.DataFrame([row]))
            parts["genes"].append(genes.assign(**pair))
            if len(genes):
                parts["gene_sets"] += [
                    table.assign(**pair) for table in _enriched(genes, gene_sets)
                ]
    if len(bulk):
        shares, keys = abundance.by_sample(bulk.obs), ["sample", "cell_type"]
        parts["abundance"] = [abundance.tests(shares, each) for each in comparisons]
        used = pd.concat(parts["abundance"]).explode("sample").set_index(keys).index
        shares["compared"] = shares.set_index(keys).index.isin(used)
        parts["abundance_by_sample"] = [shares]
    if embedding is not None:
        found = [states(each, wide, types, embedding, seed) for each in comparisons]
        parts["states"], parts["cells"] = ([pair[at] for pair in found] for at in (0, 1))
    tables = {name: _table(name, each) for name, each in parts.items()}
    ranked = tables["responses"].sort_values("strength", ascending=False, kind="stable")
    return Changes(**tables | {"responses": ranked.reset_index(drop=True)}, pseudobulk=bulk)
