"""Marker genes, on counts whose rates are known."""

import numpy as np
import pandas as pd
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import sparse

from sida.core import markers
from sida.core.measured import Measured
from sida.preprocess import log_normalise

LINEAGES = {"T": ["T"], "CD4": ["CD4", "T"], "CD8": ["CD8", "T"], "B": ["B"]}
TYPES, STUDIES = np.tile(["CD4", "CD8", "B"], 300), np.repeat([0, 1, 2], 300)
CD4, CD8, B = (name == TYPES for name in ("CD4", "CD8", "B"))


def counts(rates, seed=0):
    """Of these genes, and of 100 that are the same in all cells."""
    table = pd.DataFrame(rates | {f"plain{n}": np.full(len(TYPES), 20.0) for n in range(100)})
    values = np.random.default_rng(seed).poisson(table).astype(np.float32)
    return sparse.csr_matrix(values), Measured(
        pd.DataFrame(True, table.columns, [0, 1, 2]), STUDIES
    )


def found(matrix, measured, most=1, types=TYPES):
    table = markers.of_types(matrix, measured, types, LINEAGES, STUDIES, most).table
    return table.groupby("marker_of")["gene"].agg(list).to_dict()


def test_a_subtype_is_told_from_its_siblings_and_its_parent_holds_its_cells():
    rates = {"CD3D": 8.0 * ~B, "CD8A": 2.0 * CD8, "CD4": 1.0 * CD4, "MS4A1": 3.0 * B}
    rates["LTB"] = 3.0 * CD4 + 9 * B  # it tells CD4 from CD8, but is more of a B cell's
    assert found(*counts(rates)) == {"T": ["CD3D"], "CD4": ["CD4"], "CD8": ["CD8A"], "B": ["MS4A1"]}


@settings(max_examples=10, deadline=None, derandomize=True)
@given(st.integers(0, 1000), st.floats(20, 200), st.floats(1.2, 2))
def test_a_plentiful_gene_never_leads_a_specific_one(seed, level, fold):
    rates = {"RPL32": level * np.where(CD4, fold, 1), "CCR7": np.where(CD4, 0.6, 0.05)}
    assert found(*counts(rates, seed))["CD4"] == ["CCR7"]


def test_a_gene_of_one_study_yields_to_one_of_all():
    rates = {"local": 60.0 * (B & (STUDIES == 0)), "MS4A1": 1.0 * B}
    assert found(*counts(rates))["B"] == ["MS4A1"]


def test_a_difference_between_studies_is_no_marker():
    types = np.where(B & (STUDIES > 0), "CD4", TYPES)
    rates = {"ambient": 30.0 * (STUDIES == 0), "MS4A1": 1.0 * (types == "B")}
    assert found(*counts(rates), types=types)["B"] == ["MS4A1"]


def test_an_unmeasured_gene_is_no_zero():
    types = np.where(B & (STUDIES > 0), "CD4", np.where(STUDIES == 0, "B", TYPES))
    rates = {"everywhere": 30.0 * (STUDIES == 0), "MS4A1": 1.0 * (types == "B")}
    matrix, measured = counts(rates | {"CD8A": 9.0 * ((types == "CD8") & (STUDIES == 1))})
    measured.table.loc["everywhere", [1, 2]] = measured.table.loc["CD8A", [0, 2]] = False
    result = markers.of_types(matrix, measured, types, LINEAGES, STUDIES, 1)
    first = result.table.set_index("marker_of")
    assert first.loc[["B", "CD8"], "gene"].tolist() == ["MS4A1", "CD8A"]
    assert first.loc["CD8", "share"] > 0.99 and first.loc["CD8", "studies"] == 1
    assert np.isnan(result.shares.loc["B", "CD8A"]) and np.isnan(result.means.loc["B", "CD8A"])


def test_a_lone_type_has_no_markers():
    assert found(*counts({}), types=np.full(len(TYPES), "CD4")) == {}


def test_some_cells_lead_against_every_rival_or_the_usual_level():
    logged = log_normalise(counts({"CD3D": 8.0 * ~B, "CD8A": 2.0 * CD8})[0])
    assert markers.leading(logged, CD8, [B], most=2).tolist() == [0, 1]
    assert markers.leading(logged, CD8, [B, CD4], STUDIES, most=1).tolist() == [1]
    usual = np.asarray(logged[CD4].mean(axis=0)).ravel()
    assert markers.leading(logged, CD8, [], most=1, usual=usual).tolist() == [1]


def test_a_parent_is_marked_by_what_its_children_share():
    rates = {"IL7R": 50.0 * CD4, "CD3D": 1.0 * ~B}
    assert found(*counts(rates))["T"] == ["CD3D"]


@settings(max_examples=10, deadline=None, derandomize=True)
@given(st.integers(0, 1000), st.floats(0.05, 5))
def test_types_that_do_not_differ_have_no_markers(seed, level):
    rates = {f"noise{n}": np.full(len(TYPES), level) for n in range(200)}
    assert found(*counts(rates, seed)) == {}
