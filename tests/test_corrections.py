"""A run's conclusions, edited and given back."""

import anndata as ad
import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import sida
from plus.plus_cells import simulate
from sida.cli import main
from sida.core.cells import Cells
from sida.core.errors import InputWarning
from sida.labels import members
from synthetic import as_anndata

pytestmark = pytest.mark.filterwarnings("ignore::sida.core.errors.InputWarning")
SHARED = {"T/CD4 T": 60, "T/CD8 T": 60, "B": 60, "Mono/CD14 Mono": 60, "Mono/CD16 Mono": 40}
STUDIES = {"a": SHARED | {"NK": 60}, "b": SHARED | {"NK": 40, "odd": 50}, "c": SHARED | {"NK": 40}}
SPELLINGS = {
    ("b", "CD16 Mono"): "FCGR3A+ Mono",
    ("b", "odd"): None,
    ("c", "CD4 T"): "T",
    ("c", "CD8 T"): "T",
    ("c", "NK"): "B",
}


def blood():
    cells = as_anndata(simulate(STUDIES))
    cells.obs["truth"], cells.obs["study"] = cells.obs["cell_type"], cells.obs["batch"]
    uses = zip(cells.obs["study"], cells.obs["truth"], strict=True)
    cells.obs["cell_type"] = [SPELLINGS.get(use, use[1]) for use in uses]
    return cells


def again(cells, table=None, label="cell_type", study_key="study"):
    cells = cells.copy()
    sida.integrate(cells, "batch", label, study_key=study_key, label_table=table)
    return cells


def record(cells, name="labels"):
    return cells.uns["sida"]["sida_plus"][name]


def edited(cells, *edits):
    table = record(cells).copy()
    for dataset, original, column, text in edits:
        row = (table["dataset"] == dataset) & (table["original"] == original)
        assert row.any(), table
        table.loc[row, column] = text
    return table


def called(cells, study, label, column="inferred_label"):
    obs = cells.obs
    return set(obs[column][(obs["study"] == study) & (obs["cell_type"] == label)])


def parents(cells):
    return dict(record(cells, "tree")[["type", "parent"]].to_numpy())


def assert_same(first, second):
    pd.testing.assert_frame_equal(first.obs, second.obs)
    pd.testing.assert_frame_equal(record(first), record(second))
    assert np.array_equal(first.obsm["X_sida_plus"], second.obsm["X_sida_plus"])


@pytest.fixture(scope="module")
def first():
    return again(blood())


def test_the_table_says_what_was_concluded_and_unedited_changes_nothing(first):
    rows = record(first).set_index(["dataset", "original"])
    assert rows.loc[("b", "FCGR3A+ Mono"), ["cell_type", "parent", "term", "cells"]].tolist() == [
        *("CD16 Mono", "monocyte", "CL:0000875", "40")
    ]
    assert rows.loc[("c", "B"), "evidence"].startswith("check: 40% in c are called 'NK'")
    assert rows.loc[("", "(monocyte)"), "cell_type"] == "monocyte"
    assert record(first, "since_last_run").empty
    assert_same(first, second := again(first, record(first)))
    assert record(second, "since_last_run")[["change", "cells"]].values.tolist() == [
        ["same", len(first)]
    ]


def test_a_column_for_each_level_and_the_own_label_under_its_common_name(first):
    assert called(first, "b", "FCGR3A+ Mono", "harmonised_label") == {"CD16 Mono"}
    assert called(first, "c", "T", "harmonised_label") == {"T"}
    levels = first.obs.filter(like="inferred_level_").astype(str)
    paths = levels.drop_duplicates().set_index(levels.columns[-1], drop=False)
    assert paths.loc["CD4 T"].tolist() == ["lymphocyte", "T", "CD4 T"]
    assert paths.loc["CD14 Mono"].tolist() == ["monocyte", "CD14 Mono", "CD14 Mono"]
    assert levels.iloc[:, -1].equals(first.obs["inferred_label"].astype(str))


@pytest.mark.parametrize("by_hand", [False, True])
def test_a_locked_label_is_neither_split_nor_doubted(first, by_hand):
    assert called(first, "c", "T") >= {"CD4 T", "CD8 T"} and "NK" in called(first, "c", "B")
    table = edited(first, ("c", "T", "locked", "yes"), ("c", "B", "locked", "TRUE"))
    if by_hand:
        table = pd.DataFrame({"original": ["T", "B"], "cell_type": ["T", "B"], "locked": True})
    second = again(first, table)
    assert called(second, "c", "T") == {"T"} and called(second, "c", "B") == {"B"}
    assert called(second, "c", "B", "doubted") == {False}
    assert called(second, "c", "T", "inferred_subtype") == {"CD4 T", "CD8 T"}
    assert called(second, "c", "T", "inferred_term") == {"CL:0000084"}
    assert_same(second, again(second, record(second)))


def test_a_lock_holds_where_the_model_can_use_no_label():
    cells = blood()
    cells.obs["cell_type"] = cells.obs["truth"].where(cells.obs["truth"] == "B")
    done = again(cells, pd.DataFrame({"original": ["B"], "cell_type": "B", "locked": "yes"}))
    assert called(done, "a", "B") == {"B"} and parents(done) == {"B": ""}


def test_edits_hold_leave_the_rest_alone_and_carry_on(first):
    table = edited(
        first,
        ("b", "FCGR3A+ Mono", "cell_type", "FCGR3A+ Mono"),
        ("a", "NK", "parent", "killers"),
        ("", "(lymphocyte)", "cell_type", "lymphoid"),
        ("a", "CD14 Mono", "term", "monocyte"),
    )
    second = again(first, table)
    assert called(second, "b", "FCGR3A+ Mono") == {"FCGR3A+ Mono"}
    assert called(second, "a", "CD16 Mono") == {"CD16 Mono"}
    assert [parents(second)[name] for name in ("NK", "killers", "B")] == [
        *("killers", "lymphoid", "lymphoid")
    ]
    assert called(second, "c", "CD14 Mono", "inferred_term") == {"CL:0000576"}
    changes = record(second, "since_last_run").drop(columns="change").values.tolist()
    assert ["b", "FCGR3A+ Mono", "CD16 Mono", "FCGR3A+ Mono", 40] in changes
    assert ["", "NK", "lymphocyte", "killers", 140] in changes
    lymphoid = first.obs["inferred_level_1"] == "lymphocyte"
    labels = (run.obs["inferred_label"].astype(str)[lymphoid] for run in (first, second))
    assert next(labels).equals(next(labels))
    assert_same(second, again(second, record(second)))

    third = again(second, edited(second, ("a", "CD4 T", "cell_type", "CD8 T")))
    assert called(third, "a", "CD4 T", "harmonised_label") == {"CD8 T"}
    assert called(third, "b", "FCGR3A+ Mono") == {"FCGR3A+ Mono"}
    assert parents(third)["NK"] == "killers"


def test_a_new_name_keeps_the_old_place_only_if_it_says_nothing(first):
    table = edited(first, *((s, "NK", "cell_type", "zork") for s in "ab"))
    assert called(again(first, table), "a", "NK", "inferred_term") == {"CL:0000623"}
    table = edited(first, *((s, "NK", "cell_type", "gamma delta T") for s in "ab"))
    assert parents(again(first, table))["gamma delta T"] == "T"


def test_an_emptied_parent_is_the_top(first):
    assert parents(again(first, edited(first, ("c", "T", "parent", ""))))["T"] == ""


def test_a_named_population_stays_the_same_cells_in_any_order(first):
    own = first.obs_names[first.obs["population"] == "new 1"]
    assert len(own) >= 45 and set(first.obs["truth"][own]) == {"odd"}
    table = edited(first, ("", "(new 1)", "cell_type", "mast cell"), ("a", "B", "locked", "yes"))
    second = again(blood()[::-1], table)
    assert set(second.obs_names[second.obs["harmonised_label"] == "mast cell"]) == set(own)
    assert set(second.obs["inferred_label"][own]) == {"mast cell"}
    assert_same(second, again(second, record(second)))
    with pytest.warns(InputWarning, match=f"{len(own)} cells of 'mast cell' cannot be found"):
        again(first[first.obs_names != own[0]], table)


def test_naming_one_cluster_leaves_the_others_as_they_were():
    blind = again(blood(), label=None)
    second = again(blind, edited(blind, ("", "(cluster 2)", "cell_type", "B")), label=None)
    expected = blind.obs["population"].astype(str).replace("cluster 2", "B")
    assert second.obs["inferred_label"].astype(str).equals(expected)


def test_cluster_numbers_of_batches_are_corrected_batch_by_batch():
    cells = as_anndata(simulate(dict.fromkeys("abc", dict.fromkeys("wxyz", 60))))
    kinds = cells.obs["cell_type"].map("wxyz".index)
    cells.obs["cell_type"] = ((kinds + cells.obs["batch"].map("abc".index)) % 4).astype(str)
    cells.obs["study"] = cells.obs["batch"]
    start = again(cells, study_key=None)
    assert start.obs.groupby(kinds)["harmonised_label"].nunique().tolist() == [1] * 4
    second = again(start, edited(start, ("batch: b", "1", "cell_type", "apart")), study_key=None)
    assert called(second, "b", "1") == {"apart"}
    rest = second.obs[second.obs["harmonised_label"] != "apart"]
    assert rest.groupby(kinds)["harmonised_label"].nunique().tolist() == [1] * 4
    assert rest["harmonised_label"].nunique() == 4


@pytest.mark.parametrize(
    ("edits", "message"),
    [
        ([("a", "B", "locked", "maybe")], "locked is 'maybe'"),
        ([("a", "B", "proposed", "B")], "proposed was changed"),
        ([("a", "B", "parent", "x"), ("b", "B", "parent", "y")], "Give each type one parent"),
        ([("a", "B", "parent", "NK"), ("a", "NK", "parent", "B")], "circle"),
        ([("", "(new 1)", "cell_type", "x"), ("", "(new 1)", "members", "")], "members is empty"),
        ([("", "(new 1)", "cell_type", "x"), ("", "(new 1)", "members", "1:2")], "members was ch"),
    ],
)
def test_an_edit_that_cannot_be_meant_is_refused(first, edits, message):
    with pytest.raises(sida.InputError, match=message):
        again(first, edited(first, *edits))


def test_corrections_that_fit_no_cell_draw_a_warning_at_the_users_line(first):
    with pytest.warns(InputWarning, match="corrections of 'B' fit no cell") as said:
        again(first, edited(first, ("a", "B", "locked", "yes")), study_key=None)
    assert {each.filename for each in said if each.category is InputWarning} == {__file__}


def test_the_command_writes_the_table_takes_it_from_excel_and_replaces_none(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    blood().write_h5ad("in.h5ad")
    command = ["integrate", "in.h5ad", "--batch", "batch", "--label", "cell_type", "-o", "o.h5ad"]
    assert main(command) == 0
    table = pd.read_csv("o.labels.tsv", sep="\t")
    table.loc[table["original"] == "(new 1)", "cell_type"] = "mast cell"
    table[::-1].to_excel("mine.xlsx", index=False)
    assert main([*command, "--labels", "mine.xlsx"]) == 0
    assert (ad.read_h5ad("o.h5ad").obs["inferred_label"] == "mast cell").sum() >= 45
    assert "mast cell" in (tmp_path / "o.labels.2.tsv").read_text()
    assert "mast cell" not in (tmp_path / "o.labels.tsv").read_text()


def test_a_withheld_label_is_not_locked():
    cells = simulate({"a": {"x": 3}})
    cells = Cells(cells.expression, cells.labels, locked=np.array([True, True, False]))
    assert cells.with_labels(np.array(["", "x", "x"])).is_locked.tolist() == [False, True, False]


@given(st.lists(st.tuples(st.sampled_from("abc"), st.booleans()), min_size=1), st.randoms())
def test_any_set_of_cells_comes_back_from_its_text(cells, random):
    cells = pd.DataFrame(cells, columns=["batch", "member"])
    cells.index = cells.groupby("batch").cumcount().astype(str)  # as the wells of plates repeat
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(members, "PIECE_CELLS", 4)
        patch.setattr(members, "CELL_WIDTH", 50)
        texts = members.Roster(cells.index, cells["batch"]).texts(cells["member"].to_numpy())
        cells = cells.iloc[random.sample(range(len(cells)), len(cells))]
        found, lost = members.Roster(cells.index, cells["batch"]).cells(" ".join(texts), "")
    assert found.tolist() == cells["member"].tolist() and not lost
    assert max(map(len, texts), default=0) <= 50


def test_populations_of_two_rounds_and_of_several_rows_keep_their_names(monkeypatch):
    monkeypatch.setattr(members, "CELL_WIDTH", 100)
    studies = {name: SHARED | {"odd": 40, "odder": 25} for name in "abc"}
    cells = as_anndata(simulate(studies))
    truth = cells.obs["cell_type"]
    cells.obs["cell_type"] = truth.mask(truth.str.startswith("odd"))
    cells = again(cells, study_key=None)
    for name in ("odd", "odder"):
        table = record(cells).copy()
        rows = table.index[table["original"] == "(new 1)"]
        assert len(rows) > 1
        table.loc[rows[-1], "cell_type"] = name
        cells = again(cells, table, study_key=None)
    cells = again(cells, record(cells), study_key=None)
    assert (cells.obs["harmonised_label"].astype(str) == truth).mean() > 0.99


def test_a_shallower_tree_leaves_no_level_of_the_last_run(first):
    flat = again(first, {name: f"kind {name[::-1]}x" for name in first.obs["cell_type"].dropna()})
    assert list(flat.obs.filter(like="inferred_level")) == ["inferred_level_1"]


def test_a_round_replaces_the_last_ones_umap_but_not_the_users():
    cells = blood()
    cells.obsm["X_umap"] = np.zeros((len(cells), 2))
    for seed in (0, 1):
        sida.integrate(cells, "batch", "cell_type", seed=seed, umap=True)
    assert set(cells.obsm) == {"X_sida_plus", "X_umap", "X_umap_input"}
    assert not cells.obsm["X_umap_input"].any()
