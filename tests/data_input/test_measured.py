"""A joined atlas keeps every gene, and a gene that was not measured is never a zero."""

import anndata as ad
import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from data_input import made
from sida.core import blocks
from sida.core.findings import Findings
from sida.core.measured import measured_in
from sida.harmonise.collection import load_with_own
from sida.harmonise.single import cells_from
from sida.io.h5ad import write_h5ad
from sida.pipeline.store import load_cells


def studies():
    """The first lacks G0 and G1, and the second G38 and G39. Both measured G2, as zeros."""
    a, b = made.cells(), made.cells(seed=1)
    for each in (a, b):
        each.X = each.X.multiply(each.var_names != "G2").tocsr()
    return {"a": a[:, 2:].copy(), "b": b[:, :-2].copy()}


def joined(**datasets):
    collection, own, _ = load_with_own(made.sources(*made.rows_for(**datasets)), {}, Findings())
    write_h5ad(collection, "cells.h5ad")
    write_h5ad(own, "own.h5ad")
    return load_cells("cells.h5ad").expression, ad.read_h5ad("own.h5ad", backed="r").to_memory()


def test_the_output_has_every_gene_and_says_who_measured_it():
    given = studies()
    _, atlas = joined(**given)
    assert atlas.n_vars == 40 and atlas.var["in_all_datasets"].sum() == 36
    for name, own in given.items():
        assert set(atlas.var_names[atlas.varm["measured"][name]]) == set(own.var_names)
        assert (atlas[atlas.obs["dataset"] == name, own.var_names].X != own.X).nnz == 0
    part = atlas[50:70, ["G39", "G2", "G0"]]
    found = measured_in(part)
    assert found.of("G39").tolist() == [True] * 10 + [False] * 10
    assert found.of("G2").all() and found.of("G0").sum() == 10


def test_methods_see_what_an_inner_join_gives_and_the_other_genes_stay_on_disk():
    given = studies()
    shared, _ = joined(**{name: own[:, "G2":"G37"].copy() for name, own in given.items()})
    assert shared.all_genes is shared
    expression, _ = joined(**given)
    assert expression.genes.tolist() == shared.genes.tolist()
    assert (expression.values != shared.values).nnz == 0
    assert blocks.is_lazy(expression.all_genes.matrix)


def test_an_atlas_that_is_read_again_is_what_its_sheet_was():
    expression, atlas = joined(**studies())
    table = pd.DataFrame({"dataset": ["b"], "original": [atlas.obs["original_label"].iloc[0]]})
    keys = {"batch_key": "batch", "label_key": "original_label", "source": "adata"}
    again, _ = cells_from(atlas, label_table=table.assign(cell_type="mine"), **keys)
    assert again.expression.genes.tolist() == expression.genes.tolist()
    assert again.expression.all_genes.measured.table.equals(expression.all_genes.measured.table)
    assert set(again.obs["study"][again.labels == "mine"]) == {"b"}
    first, _ = cells_from(atlas[:60], **keys)
    assert set(atlas.var_names) - set(first.expression.genes) == {"G0", "G1"}


def test_any_subset_counts_only_the_cells_that_measured_a_gene():
    expression, atlas = joined(**studies())
    mask = atlas.varm["measured"][atlas.obs["dataset"]].to_numpy().T

    @given(st.lists(st.tuples(st.integers(0, 119), st.integers(-1, 2)), min_size=1), st.booleans())
    def check(pairs, ordered):
        rows, groups = np.array(sorted(dict(pairs).items()) if ordered else pairs).T
        every = expression.subset(rows).all_genes
        assert (every.values != atlas.X[rows]).nnz == 0
        expected = [mask[rows[groups == group]].sum(axis=0) for group in range(3)]
        assert np.array_equal(every.measured.cells(groups, 3), expected)
        assert np.array_equal(every.measured.in_all(groups < 2), mask[rows[groups < 2]].all(axis=0))

    check()


@pytest.mark.parametrize("form", ["csr", "csc", "dense", "backed"])
def test_an_outer_join_is_told_by_its_studies(form):
    outer = ad.concat(studies(), join="outer", label="source", index_unique=":")
    outer.X = (
        outer.X.toarray() if form == "dense" else outer.X.asformat(form.replace("backed", "csr"))
    )
    outer.write_h5ad("outer.h5ad")
    outer = ad.read_h5ad("outer.h5ad", backed="r" if form == "backed" else None)
    cells, _ = cells_from(outer, batch_key="batch", study_key="source", source="adata")
    for found in cells.expression.all_genes.measured, measured_in(outer, "source"):
        lacking = {name: set(own.index[~own]) for name, own in found.table.items()}
        assert lacking == {"a": {"G0", "G1", "G2"}, "b": {"G38", "G39", "G2"}}
    assert measured_in(outer).table.all(axis=None)


def test_a_shared_gene_keeps_its_symbol_beside_a_namesake_that_one_data_set_has():
    first, second = made.tiny([[1, 2, 3]], ["A", "B", "B"]), made.tiny([[4, 5]], ["A", "B"])
    first.var["gene_ids"], second.var["gene_ids"] = made.ids(first), made.ids(second)
    expression, atlas = joined(first=first, second=second)
    assert expression.genes.tolist() == ["A", "B"]
    assert atlas.to_df().to_dict("list") == {"A": [1, 4], "B": [2, 5], "B_ENSG00000000002": [3, 0]}
    assert atlas.var["gene_ids"].to_dict()["B_ENSG00000000002"] == "ENSG00000000002"
