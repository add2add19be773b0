"""`sida.pl`, and the table of types behind it and the report."""

import io

import matplotlib as mpl
import numpy as np
import pandas as pd
import pytest
from matplotlib import pyplot

import sida
from sida.report.figures import types as figures
from sida.report.findings import findings
from sida.report.types import Types
from three_studies import AWKWARD, three_studies

pytestmark = pytest.mark.filterwarnings("ignore::sida.InputWarning")


@pytest.fixture(scope="module")
def atlas():
    adata = three_studies(each=20, wrong=0)
    sida.integrate(adata, "donor", "label", study_key="study")
    yield adata
    pyplot.close("all")


def places(axes):
    return {text.get_text(): text.get_position() for text in axes.texts}


def ticks(labels):
    return [label.get_text() for label in labels]


def test_the_tree_puts_a_parent_to_the_left_of_its_children(atlas):
    found = places(sida.pl.tree(atlas))
    parent, first, second = (found[n] for n in ("monocyte  120", "CD14 Mono  60", "CD16 Mono  60"))
    assert parent[0] < first[0] == second[0] and parent[1] == (first[1] + second[1]) / 2


def test_synonyms_share_a_row_under_their_own_studies(atlas):
    axes = sida.pl.labels(atlas)
    found, columns = (
        places(axes),
        dict(zip(ticks(axes.get_xticklabels()), axes.get_xticks(), strict=True)),
    )
    assert found["FCGR3A+ Mono"] == (columns["second"], found["CD16 Mono"][1])
    assert found["Non-classical monocyte"] == (columns["third"], found["CD16 Mono"][1])


def test_the_markers_of_a_branch_are_drawn_on_given_axes_from_any_scale(atlas):
    logged, mine = atlas.copy(), pyplot.figure().subplots()
    logged.raw, logged.X = logged.copy(), logged.X.toarray() - 1
    for adata in (atlas, logged):
        assert sida.pl.markers(adata, "monocyte", genes=4, ax=mine) is mine
        assert ticks(mine.get_yticklabels()) == ["monocyte", "CD14 Mono", "CD16 Mono"]
        assert {f"M{n}{x}" for n in (6, 7) for x in "abcd"} <= set(ticks(mine.get_xticklabels()))


def test_a_gene_that_a_study_lacks_is_expressed_in_all_that_measured_it(atlas):
    axes = sida.pl.markers(atlas, "B", genes=4)
    assert "M0a" in ticks(axes.get_xticklabels()) and np.ptp(axes.collections[0].get_sizes()) == 0


def test_plots_leave_the_user_s_settings_alone_and_read_no_name_as_a_formula(atlas):
    before = dict(mpl.rcParams)
    assert before["font.size"] == mpl.rcParamsDefault["font.size"] and "$" in AWKWARD
    for draw in (sida.pl.tree, sida.pl.labels, sida.pl.markers):
        draw(atlas).figure.savefig(io.BytesIO(), dpi=20)
    assert {key for key in before if key != "backend" and mpl.rcParams[key] != before[key]} == set()


def test_what_cannot_be_drawn_says_why(atlas):
    with pytest.raises(sida.InputError, match=r"Run sida\.integrate"):
        sida.pl.tree(three_studies(each=1))
    with pytest.raises(sida.InputError, match="Did you mean 'monocyte'"):
        sida.pl.markers(atlas, "monocytes")
    with pytest.raises(sida.InputError, match="takes two types"):
        sida.pl.markers(atlas[atlas.obs["inferred_label"] == "B"])


def test_without_labels_the_clusters_are_the_types():
    adata = three_studies(each=20)
    sida.integrate(adata, "donor")
    assert "cluster 1" in ticks(sida.pl.markers(adata).get_yticklabels())
    assert "cluster 1" in places(sida.pl.labels(adata))


def made(*rows, matched=()):
    columns = ["study", "label", "meant", "type", "doubted"]
    cells = pd.DataFrame([row[:-1] for row in rows for _ in range(row[-1])], columns=columns)
    parents = {"T": "", "CD8 T": "T", "NK": ""}
    return Types(cells.astype(dict.fromkeys(columns[:4], "category")), parents, frozenset(matched))


def test_the_findings_and_the_figure_give_one_share():
    types = made(
        ("a", "T cells", "T", "NK", True, 30),
        ("a", "T cells", "T", "CD8 T", False, 70),
        ("b", "7", "NK", "NK", False, 50),
        ("c", "T", "T", "NK", True, 2),
        matched=[("b", "NK")],
    )
    assert [finding.text for finding in findings(types, {}, "")] == [
        "30% of “T cells” in a were taken for NK (30 cells).",
        "“7” in b was joined to NK by expression alone.",
        "70% of “T cells” in a were narrowed to CD8 T (70 cells).",
    ]
    assert {"T cells 30%", "T cells 70%", "7"} < places(figures.labels(types)).keys()
    assert types.counts.sum(axis=1).to_dict() == {"NK": 82, "T": 70, "CD8 T": 70}


def test_the_smallest_of_many_studies_share_a_column():
    rows = [(f"batch {n}", "NK", "NK", "NK", False, 2) for n in range(100)]
    axes = figures.labels(made(*rows, ("last", "7", "T", "T", False, 1)))
    assert len(axes.get_xticks()) == figures.MOST_STUDIES
    assert (
        places(axes)["7"][0] == axes.get_xticks()[ticks(axes.get_xticklabels()).index("all others")]
    )
