"""What a condition changed, on studies where that is known."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from designed import RAISED, make_study
from sida.changes.pseudobulk import pseudobulk
from sida.changes.study import changes
from sida.core.errors import InputError
from sida.harmonise.single import cells_from
from sida.report.figures import changes as figures


def cells_of(adata, batch="donor"):
    options = {"label_key": "cell_type", "condition_key": "condition", "source": "in"}
    return cells_from(adata, batch_key=batch, **options)[0]


def tables_of(adata, batch="donor", baseline=None):
    cells = cells_of(adata, batch)
    tables = changes(cells.expression, cells.labels, baseline).tables
    figures.responses(tables["responses"])
    figures.volcanoes(tables["differential_expression"], tables["responses"])
    figures.abundance(tables["abundance_by_sample"])
    return tables


@given(st.integers(0, 1000))
def test_pseudobulks_are_the_sums_of_their_cells(seed):
    adata = make_study(donors=2, cells=6, seed=seed)
    cells = cells_of(adata, "sample")
    bulk = pseudobulk(cells.expression, cells.expression.design, cells.labels)
    sums = adata.to_df().groupby([adata.obs["cell_type"], adata.obs["sample"]]).sum()
    np.testing.assert_array_equal(bulk.X.toarray(), sums)
    assert list(zip(bulk.obs["cell_type"], bulk.obs["sample"], strict=True)) == list(sums.index)


def test_the_raised_genes_are_found_in_the_types_that_respond_and_no_others():
    tables = tables_of(make_study(levels=("vehicle", "drug")))
    responses, genes = tables["responses"], tables["differential_expression"]
    assert set(responses["cell_type"][:2]) == {"type0", "type1"}
    assert responses["strength"].iloc[1] > 5 * responses["strength"].iloc[2]
    assert set(responses["adjusted_for"]) == {"batch"} and set(genes["baseline"]) == {"vehicle"}
    found = genes[(genes["adjusted_p_value"] < 0.05) & (genes["log2_fold_change"] > 0.5)]
    assert found.groupby("cell_type")["gene"].agg(set).to_dict() == {
        name: set(RAISED) for name in ("type0", "type1")
    }
    assert found["log2_fold_change"].median() == pytest.approx(2 / np.log(2), abs=0.1)


def test_one_type_that_grows_does_not_make_the_others_shrink():
    adata = make_study(effect=0, cells=600)
    thinned = (adata.obs["condition"] == "ctrl") & (adata.obs["cell_type"] == "type2")
    adata = adata[~thinned | (np.arange(adata.n_obs) % 4 == 0)].copy()
    adata.X.data[:] = 0.5 * adata.X.data + 30  # no counts, so no gene is tested
    tables = tables_of(adata)
    table = tables["abundance"].set_index("cell_type")
    assert table.index[table["adjusted_p_value"] < 0.05].tolist() == ["type2"]
    assert table["log2_fold_change"]["type2"] == pytest.approx(2, abs=0.3)
    assert tables["responses"]["reason"].str.contains("not counts").all()
    assert tables["differential_expression"].empty


def test_too_few_samples_give_a_reason_and_no_number():
    tables = tables_of(make_study(donors=1))
    for name, column in (("responses", "strength"), ("abundance", "p_value")):
        assert tables[name][column].isna().all()
        assert tables[name]["reason"].str.contains("1 usable sample").all()


def test_an_unknown_baseline_is_refused():
    with pytest.raises(InputError, match="Did you mean 'ctrl'"):
        tables_of(make_study(donors=2), baseline="ctrl1")
