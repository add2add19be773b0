"""Cells, batches and labels keep their identity from the input to the output."""

import anndata as ad
import h5py
import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from data_input import made
from data_input.made import entered, load, rows_for, tiny
from sida.core import limits
from sida.core.errors import InputError
from sida.core.findings import Findings
from sida.harmonise.single import cells_from
from sida.io.h5ad import write_h5ad
from sida.labels.hierarchy import lineage, relabel, true_types

ODD = ["a b", "x/y", "../up", 'say "hi"', "it's", "CD4+", "<b>", "$x$", "=1+1", "β 细胞", "a,b;c"]


def column_of(**columns):
    """One cell for each value of the columns."""
    return tiny([[1, 2]] * len(next(iter(columns.values()))), ["A", "B"], **columns)


def single(adata):
    findings = Findings()
    keys = {f"{role}_key": made.COLUMNS[role] for role in ("batch", "label")}
    keys = {role: key if key in adata.obs else None for role, key in keys.items()}
    return cells_from(adata, **keys, source="in", findings=findings)[0], findings


def test_barcodes_and_batch_names_may_repeat_between_data_sets():
    same = column_of(batch=["1", "2"])
    collection, findings = load(*rows_for(a=same, b=same))
    assert collection.obs_names.tolist() == ["a:c0", "a:c1", "b:c0", "b:c1"]
    assert collection.obs["barcode"].tolist() == ["c0", "c1"] * 2
    assert collection.obs["batch"].tolist() == ["a:1", "a:2", "b:1", "b:2"]
    assert entered(findings, "batch", "renamed") == {"1": "b:1", "2": "b:2"}


def test_barcodes_may_repeat_between_batches_but_not_within_one():
    adata = column_of(batch=["x", "y", "y"])
    adata.obs_names = ["AAA", "AAA", "CCC"]
    assert load(*rows_for(a=adata))[0].obs_names.tolist() == ["a:x:AAA", "a:y:AAA", "a:y:CCC"]
    adata.obs_names = ["CCC", "AAA", "AAA"]
    with pytest.raises(InputError, match=r"repeat within one batch \('AAA'\)"):
        single(adata)


def test_column_of_integers_text_and_gaps_is_written_in_the_plain_encoding():
    forms = {"a": [1, 2], "b": ["1", "x"], "c": [1.0, np.nan]}
    rows = rows_for(**{name: column_of(cell_type=values) for name, values in forms.items()})
    write_h5ad(load(*rows)[0], "out.h5ad")
    assert ad.read_h5ad("out.h5ad").obs["label"].tolist() == ["1", "2", "1", "x", "1", ""]
    with h5py.File("out.h5ad") as file:
        for key in "obs/_index", "obs/label/categories":
            assert file[key].attrs["encoding-type"] == "string-array"


@pytest.mark.parametrize("batches", [[1, 2, 10], ["01", "1", "NA"]])
def test_batches_are_text(batches):
    assert single(column_of(batch=batches))[0].expression.batches.tolist() == list(
        map(str, batches)
    )


def test_missing_label_is_unlabelled_and_unused_categories_vanish():
    labels = pd.Categorical(["T", None, "", "Unknown", " B "], ["T", "", "Unknown", " B ", "gone"])
    batches = pd.Categorical(list("xxxyy"), list("xyz"))
    cells, _ = single(column_of(batch=batches, cell_type=labels))
    assert cells.labels.tolist() == ["T", "", "", "", "B"]
    assert cells.types.tolist() == ["B", "T"]
    assert cells.expression.batch_names.tolist() == ["x", "y"]


def test_sheet_can_name_more_labels_that_mean_none():
    (row,) = rows_for(a=column_of(cell_type=["T", "doublet", "low"]))
    collection, _ = load(row | {"unlabelled": "Doublet|low"})
    assert collection.obs["label"].tolist() == ["T", "", ""]
    assert collection.obs["original_label"].tolist() == ["T", "doublet", "low"]


def test_missing_batch_is_refused():
    with pytest.raises(InputError, match=r"'batch' is empty for 1 cell \('c1'\)"):
        single(column_of(batch=["x", None, "y"]))


def test_barcodes_as_batches_are_refused_with_better_columns():
    adata = made.cells()
    adata.obs["donor"], adata.obs["batch"] = adata.obs["batch"], adata.obs_names
    with pytest.raises(InputError, match="could be batches: 'cell_type', 'donor'"):
        single(adata)


@pytest.mark.parametrize(("key", "limit"), [("batch", limits.BATCHES), ("cell_type", limits.TYPES)])
def test_limits_on_batches_and_types(key, limit):
    single(column_of(**{key: np.arange(3 * limit) % limit}))
    with pytest.raises(InputError, match=f"the limit is {limit:,}"):
        single(column_of(**{key: np.arange(3 * limit) % (limit + 1)}))


def test_small_batches_are_kept_and_named():
    cells, findings = single(made.cells((1, 12, 49, 50, 51)))
    assert len(cells) == 163
    assert "under 50 cells: 'b0', 'b1', 'b2'." in findings.warnings[0]


def test_cells_without_counts_keep_their_rows_and_lose_their_labels():
    one = tiny([[0, 0, 0], [0, 0, 5], [1, 1, 1]], ["A", "B", "C"], cell_type=list("TTT"))
    assert single(one)[0].labels.tolist() == ["", "T", "T"]
    collection, findings = load(*rows_for(one=one, two=column_of(cell_type=["T"])))
    assert collection.obs["label"].tolist() == ["", "", "T", "T"]
    assert set(entered(findings, "cell", "kept")) == {"c0", "c1"}


def test_keep_lists_each_cell_that_it_leaves_out():
    (row,) = rows_for(a=column_of(tech=list("xxyz"), quality=["good", "low", "good", "good"]))
    collection, findings = load(row | {"keep": "tech=x|y; quality!=low"})
    assert collection.obs["barcode"].tolist() == ["c0", "c2"]
    assert set(entered(findings, "cell", "dropped")) == {"c1", "c3"}
    with pytest.raises(InputError, match="no cell has 'w'"):
        load(row | {"keep": "tech=x|w"})


def test_subtypes_collapse_only_to_a_level_that_a_batch_uses():
    rows = rows_for(
        coarse=column_of(cell_type=["t  CELL", "Naive_B"]),
        fine=column_of(cell_type=["CD4", "CD8", "memory B"]),
    )
    table = (
        "original,cell_type,parent\nT cell,T,\nCD4,CD4 T,T\nCD8,CD8 T,T\n"
        "naive B,naive B,B\nmemory B,memory B,B\n"
    )
    collection, findings = load(*rows, labels=table)
    assert collection.obs["label"].tolist() == ["T", "naive B", "T", "T", "memory B"]
    assert collection.obs["cell_type"].tolist() == ["T", "naive B", "CD4 T", "CD8 T", "memory B"]
    assert collection.obs["original_label"].tolist()[:2] == ["t  CELL", "Naive_B"]
    assert entered(findings, "label", "collapsed") == {"CD4 T": "T", "CD8 T": "T"}


def test_row_for_one_data_set_wins():
    rows = rows_for(a=column_of(cell_type=[1]), b=column_of(cell_type=[1]))
    collection, _ = load(*rows, labels="original,cell_type,dataset\n1,T,\n1,B,b\n")
    assert collection.obs["label"].tolist() == ["T", "B"]


def test_accents_and_spaces_match_in_either_form():
    rows = rows_for(a=column_of(cell_type=["Mu\u0308ller\xa0glia", "Müller glia"]))
    collection, _ = load(*rows, labels="original,cell_type\nMu\u0308ller glia,glia\n")
    assert collection.obs["label"].tolist() == ["glia", "glia"]


@given(st.lists(st.integers(0, 9), max_size=8), st.sets(st.integers(0, 8), min_size=1))
def test_no_collapsed_label_is_an_ancestor_of_another(ups, used):
    parents = {str(child): str(up % child) for child, up in enumerate(ups, 1)}
    labels = np.array(sorted(map(str, used)))
    collapsed = relabel(labels, true_types(labels, labels, parents))  # each in a batch of its own
    for before, after in zip(labels, collapsed, strict=True):
        assert after in lineage(before, parents) and after in labels
        assert not set(lineage(after, parents)[1:]) & set(collapsed)


def test_odd_names_stay_text_from_tables_to_output(sida):
    adata = made.cells((33, 33))
    table = pd.DataFrame({"=lot/1": ODD * 6, "the <type>": np.repeat(ODD, 6)}, adata.obs_names)
    adata.write_h5ad("my 'cells' $x.h5ad")
    made.put("a b.csv", table.to_csv())
    given = ["my 'cells' $x.h5ad", "--cell-table", "a b.csv"]
    given += ["--batch", "=lot/1", "--label", "the <type>"]
    sida("labels", *given, "-o", "β/labels.tsv")
    printed = sida("check", *given, "--labels", "β/labels.tsv").out
    assert all(name in printed for name in ODD) and "no row for" not in printed
    sida("integrate", *given, "--method", "limma", "-o", "out.h5ad")
    table = table.rename(columns={"=lot/1": "=lot_1"})
    assert ad.read_h5ad("out.h5ad").obs[table.columns].to_dict("list") == table.to_dict("list")
