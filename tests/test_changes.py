"""What a condition changed, on studies where that is known."""

from pathlib import Path

import anndata as ad
import jinja2
import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import sparse

from designed import RAISED, make_study
from sida.changes import abundance, differential
from sida.changes.pseudobulk import pseudobulk
from sida.changes.study import changes, comparisons_of
from sida.core.comparisons import FDR, Comparison
from sida.core.design import Design
from sida.core.findings import Findings
from sida.harmonise.single import cells_from
from sida.report.figures import changes as figures


def cells_of(adata, batch="donor", **options):
    keys = {"label_key": "cell_type", "condition_key": "condition", "source": "in"}
    return cells_from(adata, batch_key=batch, **keys, **options)[0]


def result_of(adata, batch="donor", types=None, **options):
    cells = cells_of(adata, batch, **options)
    labels = np.where(np.isin(cells.labels, types or cells.types), cells.labels, "")
    return changes(cells.expression, labels, comparisons_of(cells.expression.design))


def tables_of(*arguments, **options):
    return result_of(*arguments, **options).tables


def found_in(genes):
    return set(genes["gene"][genes["adjusted_p_value"] < FDR])


def abundance_of(cells):
    """From samples × types, of which the second half of the samples is treated."""
    names = pd.DataFrame({"sample": [f"s{number:02}" for number in range(len(cells))]})
    obs = names.assign(condition=np.repeat(["a", "b"], len(cells) // 2))
    design = Design.of(names, obs["condition"], baseline="a")
    shares = obs.join(pd.DataFrame(cells)).melt([*obs], var_name="cell_type", value_name="cells")
    return abundance.tests(shares, Comparison.of(design, 1))


@given(st.integers(0, 1000))
def test_pseudobulks_are_the_sums_of_their_cells(seed):
    adata = make_study(donors=2, cells=6, seed=seed)
    cells = cells_of(adata, "sample")
    bulk = pseudobulk(cells.expression, cells.expression.design, cells.labels)
    sums = adata.to_df().groupby([adata.obs["cell_type"], adata.obs["sample"]]).sum()
    np.testing.assert_array_equal(bulk.X.toarray(), sums)
    assert list(zip(bulk.obs["cell_type"], bulk.obs["sample"], strict=True)) == list(sums.index)


def test_the_raised_genes_are_found_in_the_types_that_respond_and_no_others():
    result = result_of(make_study(levels=("vehicle", "drug")))
    responses, genes = result.responses, result.genes
    assert set(responses["cell_type"][:2]) == {"type0", "type1"}
    assert responses["strength"].iloc[1] > 5 * responses["strength"].iloc[2]
    assert not responses["notes"].str.contains("not measured").any()
    assert set(responses["adjusted_for"]) == {"batch"} and set(genes["baseline"]) == {"vehicle"}
    found = genes[(genes["adjusted_p_value"] < FDR) & (genes["log2_fold_change"] > 0.5)]
    assert found.groupby("cell_type")["gene"].agg(set).to_dict() == {
        name: set(RAISED) for name in ("type0", "type1")
    }
    assert found["log2_fold_change"].median() == pytest.approx(2 / np.log(2), abs=0.1)
    bars = figures.responses(responses).axes[0].patches
    assert [bar.get_width() for bar in bars] == responses["strength"].tolist()
    named = {text.get_text() for text in figures.volcanoes(result).axes[0].texts}
    assert named and named < set(RAISED)


@pytest.mark.parametrize("paired", [False, True])
@pytest.mark.parametrize(("off", "sign"), [("drug", -1), ("ctrl", 1)])
def test_a_gene_that_is_off_in_one_condition_is_found(paired, off, sign):
    adata = make_study(donors=3, paired=paired, effect=0)
    lost = np.outer(adata.obs["condition"] == off, adata.var_names == "G7")
    adata.X = sparse.csr_matrix(np.where(lost, 0, adata.X.toarray()))
    tables = tables_of(adata, types=["type0"])
    assert "any type has a count of 'G7' in one" in tables["responses"]["notes"].iloc[0]
    genes = tables["differential_expression"]
    assert found_in(genes) == {"G7"} and sign * genes["log2_fold_change"].iloc[0] > 5


def test_null_studies_find_little_with_lanes_pairs_and_unequal_groups():
    false, p_values = 0, []
    for seed in range(20):
        adata = make_study(donors=4, paired=seed % 2, effect=0, cells=600, seed=seed)[:, :100]
        rng = np.random.default_rng(seed)
        kept = (adata.obs["condition"] == "ctrl") | (
            rng.random(adata.n_obs) < 0.1 ** (seed % 3 / 2)
        )
        adata = adata[kept].copy()
        adata.obs["lane"] = adata.obs["sample"] + rng.choice(list("abc"), adata.n_obs)
        tables = tables_of(adata, ["donor", "lane"], ["type0"], sample_key="donor")
        false += bool(found_in(tables["differential_expression"]))
        p_values += tables["differential_expression"]["p_value"].tolist()
    assert false <= 2 and len(p_values) > 1500
    assert 0.02 < np.mean(np.less(p_values, 0.05)) < 0.07


def test_one_outlying_sample_gives_no_p_value_and_is_not_counted_as_a_test():
    adata = make_study(donors=6, paired=False, effect=0, tech=0.3)
    counts = adata.X.toarray()
    counts[adata.obs["donor"] == "d1drug", 5] *= 100
    adata.X = sparse.csr_matrix(counts)
    tables = tables_of(adata, ["donor", "tech"], ["type0"], sample_key="donor")
    genes, (row,) = tables["differential_expression"], tables["responses"].itertuples()
    assert genes["gene"][genes["p_value"].isna()].tolist() == ["G5"]
    assert (row.genes_tested, row.adjusted_for) == (len(genes) - 1, "tech")


def test_pydeseq2s_warnings_are_passed_on():
    responses = tables_of(make_study(donors=2), types=["type0"])["responses"]
    assert "PyDESeq2: As the residual degrees of freedom" in responses["notes"].iloc[0]


def test_the_gene_filter_does_not_depend_on_a_samples_depth():
    counts = pd.DataFrame(
        {"on": [5, 50, 50, 50], "rare": [0, 9, 9, 9], "rest": [95, 941, 941, 941]}
    )
    assert list(differential.expressed(counts, 4)) == ["on", "rest"]


def test_fractional_counts_are_tested_and_other_values_are_not():
    adata = make_study()
    adata.X.data *= np.random.default_rng(0).uniform(0.9, 1, adata.X.nnz).astype(np.float32)
    tables = tables_of(adata, types=["type0"], values="counts")
    assert found_in(tables["differential_expression"]) >= set(RAISED)
    tables = tables_of(adata, values="normalised")
    assert tables["responses"]["reason"].str.contains("not counts.*--values").all()
    assert tables["differential_expression"].empty and tables["responses"]["strength"].notna().all()


@pytest.mark.parametrize("paired", [False, True])
@pytest.mark.parametrize("conditions", [["ctrl"], ["ctrl", "other"], ["other"]])
def test_a_study_without_the_condition_changes_none_of_its_tests(paired, conditions):
    own = make_study(donors=4, paired=paired)
    other = make_study(donors=6, paired=False, effect=0, levels=conditions, seed=1)
    other.obs["donor"] = "x" + other.obs["donor"]
    other.obs["cell_type"] = other.obs["cell_type"].replace("type3", "type4")
    both = ad.concat({"own": own, "other": other}, label="study", index_unique="-")
    alone, joined = (
        tables_of(own[:, :50]),
        (result := result_of(both[:, :50], study_key="study")).tables,
    )
    for name in ("differential_expression", "abundance"):
        rows = joined[name].query("condition == 'drug'")
        assert rows["p_value"][rows["cell_type"] == "type4"].isna().all()
        np.testing.assert_allclose(rows["p_value"].dropna(), alone[name]["p_value"].dropna(), 1e-3)
    if conditions == ["ctrl"]:
        assert joined["abundance"]["notes"].str.contains("Left out.*'xd5ctrl").all()
        (panel,) = figures.every(result, None)["abundance"].axes
        assert sum(len(dots.get_offsets()) for dots in panel.collections) == 8 * 4


def test_a_type_is_not_compared_between_studies():
    adata = make_study(donors=6, paired=False, effect=0, tech=1)
    apart = (adata.obs["tech"] == "t0") == (adata.obs["condition"] == "ctrl")
    adata = adata[apart | (adata.obs["cell_type"] != "type0")].copy()
    (row,) = tables_of(adata, types=["type0"], study_key="tech")["responses"].itertuples()
    assert "0 usable samples" in row.reason and "same 'study'" in row.notes


def test_conditions_that_share_no_study_are_not_compared():
    pairs = {"a": ("ctrl", "drug"), "b": ("drug", "other")}
    studies = {name: make_study(3, False, levels=levels)[:, :50] for name, levels in pairs.items()}
    adata = ad.concat(studies, label="study", index_unique="-")
    adata.obs["donor"] += adata.obs["study"].astype(str)
    rows = tables_of(adata, types=["type0"], study_key="study")["responses"]
    assert rows.set_index("condition")["samples"].to_dict() == {"drug": 3, "other": 0}


def test_a_sample_with_few_cells_is_named_and_so_is_its_partner():
    adata = make_study()
    adata = adata[(adata.obs["sample"] != "d2_drug") | (np.arange(adata.n_obs) % 20 == 0)].copy()
    (row,) = tables_of(adata, types=["type0"])["responses"].itertuples()
    assert (row.samples, row.baseline_samples) == (5, 5)
    assert "cells: 'd2 + drug'." in row.notes and "'batch': 'd2 + ctrl'." in row.notes


def test_a_few_pairs_do_not_push_out_the_other_donors():
    adata = make_study(donors=8, paired=False)
    adata.obs["donor"] = adata.obs["donor"].str.replace(r"(d[01]).*", r"\1", regex=True)
    (row,) = tables_of(adata, types=["type0"])["responses"].itertuples()
    assert (row.samples, row.baseline_samples, row.adjusted_for) == (8, 8, "")


@pytest.mark.parametrize("seed", range(8))
def test_the_check_announces_the_samples_and_pairs_that_are_tested(seed):
    adata, rng = (
        make_study(levels=("ctrl", "a", "b"), cells=50)[:, :10],
        np.random.default_rng(seed),
    )
    kept = rng.choice(adata.obs["sample"].unique(), 11, replace=False)
    adata, findings = adata[adata.obs["sample"].isin(kept)].copy(), Findings()
    adata.obs["cell_type"] = "one"
    options = {"sample_key": "donor", "findings": findings}
    for row in tables_of(adata, ["donor", "tech"], **options)["responses"].itertuples():
        if min(row.samples, row.baseline_samples) > 1:
            said = f"{row.condition!r} against 'ctrl': {row.samples} and {row.baseline_samples} "
            assert any(note.startswith(said) and row.notes in note for note in findings.notes)
        else:
            assert any(repr(row.condition) in each for each in findings.caveats)


def test_the_page_says_outside_its_tables_why_a_type_was_not_tested():
    loader = jinja2.FileSystemLoader(Path(__file__).parents[1] / "workflow/report")
    page = jinja2.Environment(loader=loader).get_template("changes.html")
    blank = dict.fromkeys(["figure", "listing"], lambda *_, **__: "")
    tables = tables_of(make_study(), types=["type0", "type1"], values="normalised")
    text = page.render(tables=tables, config={"methods": []}, fdr=FDR, **blank).partition(
        "<details>"
    )[0]
    assert "(drug): not tested, as its values are not counts" in text


def test_one_type_that_grows_does_not_make_the_others_shrink():
    adata = make_study(effect=0, cells=600)
    thinned = (adata.obs["condition"] == "ctrl") & (adata.obs["cell_type"] == "type2")
    adata = adata[~thinned | (np.arange(adata.n_obs) % 4 == 0)].copy()
    table = tables_of(adata, values="normalised")["abundance"].set_index("cell_type")
    assert table.index[table["adjusted_p_value"] < FDR].tolist() == ["type2"]
    assert table["log2_fold_change"]["type2"] == pytest.approx(2, abs=0.3)
    shown = np.log2(table["share"] / table["baseline_share"])
    np.testing.assert_allclose(table["log2_fold_change"], shown - shown.median(), atol=0.02)
    assert table["share"]["type2"] == pytest.approx(0.25, abs=0.02)


@pytest.mark.parametrize("rare", [0.0004, 0.001, 0.01])
def test_no_type_changes_because_one_group_has_fewer_cells(rare):
    rng, false = np.random.default_rng(0), 0
    for _ in range(40):
        shares = np.array([rare, 0.05, 0.1, 0.15, 0.3, 0.4]) * rng.lognormal(0, 0.3, (16, 6))
        shares /= shares.sum(axis=1, keepdims=True)
        table = abundance_of(rng.multinomial(np.repeat([3000, 300], 8), shares))
        false += "p_value" in table and (table["adjusted_p_value"] < FDR).any()
    assert false <= 4


def test_a_type_that_vanishes_is_found_and_one_of_a_few_cells_is_not_tested():
    cells = np.random.default_rng(0).poisson([200, 300, 400, 60, 0.5], (8, 5))
    cells[4:, 3] = 0
    table = abundance_of(cells)
    assert table.index[table["adjusted_p_value"] < FDR].tolist() == [3]
    assert "fewer than 10" in table["reason"][4] and np.isnan(table["p_value"][4])


@pytest.mark.parametrize(
    ("study", "batch", "reason"),
    [
        ({"donors": 1}, "donor", "1 usable sample"),
        ({"donors": 4}, ["donor", "tech"], "--sample"),
        ({"levels": ("pre", "post")}, "donor", "--baseline"),
    ],
)
def test_too_few_samples_or_a_design_in_doubt_give_a_reason_and_no_number(study, batch, reason):
    tables = (result := result_of(make_study(**study), batch)).tables
    for name, column in (("responses", "strength"), ("abundance", "p_value")):
        assert len(tables[name]) and tables[name][column].isna().all()
        assert tables[name]["reason"].str.contains(reason).all()
    drawn = [name for name, figure in figures.every(result, None).items() if figure.axes]
    assert drawn == ["abundance"]
