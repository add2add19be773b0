"""`sida.compare` and `sida compare`, on studies where the answer is known."""

import anndata as ad
import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from matplotlib.figure import Figure
from pydeseq2.dds import DeseqDataSet
from scipy import sparse

import sida
from designed import RAISED, make_study
from sida.cli import main
from sida.core.comparisons import FDR, unfit
from sida.core.covariates import covariate_values
from sida.core.errors import InputError, InputWarning
from sida.report.figures import changes as figures

KEYS = "donor", "condition", "cell_type"
OTHERS = [f"G{number}" for number in range(20, 40)]
DOSES = [0, 5, 10, 15]


def found_in(result, cell_type="type0"):
    genes = result.genes
    return set(genes["gene"][(genes["adjusted_p_value"] < FDR) & (genes["cell_type"] == cell_type)])


def scaled(adata, genes, factors):
    """With these genes times a factor for each cell."""
    counts, columns = adata.X.toarray(), adata.var_names.get_indexer(genes)
    rates = counts[:, columns] * np.asarray(factors)[:, None]
    counts[:, columns] = np.random.default_rng(0).poisson(rates)
    adata.X = sparse.csr_matrix(counts)
    return adata


def first_type(adata):
    return adata[adata.obs["cell_type"] == "type0"].copy()


def dosed(donors=3, slope=0.9, **options):
    adata = make_study(donors, False, 0, list(map(str, DOSES)), **options)
    adata.obs["condition"] = doses = adata.obs["condition"].astype(int)
    return scaled(adata, RAISED, np.exp(slope * doses / 15))


@pytest.fixture(scope="module")
def with_state():
    """A fifth of the treated cells of type0 have raised genes."""
    adata = make_study(donors=4, paired=False, effect=0, cells=600)
    treated = (adata.obs["condition"] == "drug") & (adata.obs["cell_type"] == "type0")
    adata.obs["planted"] = treated & (np.arange(adata.n_obs) % 5 == 0)
    scaled(adata, RAISED, np.where(adata.obs["planted"], 10, 1))
    sida.integrate(adata, "donor", "cell_type", condition_key="condition")
    adata.obsm["X_umap"] = adata.obsm["X_sida_plus"][:, :2]
    return adata


def test_a_planted_state_is_found_with_its_cells_samples_and_markers(with_state):
    result, planted = sida.compare(with_state, *KEYS), with_state.obs["planted"]
    (state,) = result.states.itertuples()
    assert (state.cell_type, state.samples, state.baseline) == ("type0", 4, "ctrl")
    assert state.share == pytest.approx(0.2, abs=0.06) and state.baseline_share < 0.03
    assert set(state.markers.split(", ")[:10]) < set(RAISED) and "d3drug" in state.found_in
    cells = result.cells
    assert cells["significant"][planted].mean() > 0.8 > 0.01 > cells["significant"][~planted].mean()
    assert (cells["state"] == state.state).sum() == state.cells
    assert cells["log2_fold_change"].notna().all()
    ax = figures.states(result, with_state, ax=Figure().subplots())
    assert len(ax.collections[1].get_offsets()) == state.cells
    assert [text.get_text() for text in ax.texts] == [state.state]
    with pytest.raises(InputError, match="other cells"):
        figures.states(result, with_state[::-1])


def test_a_state_of_one_donor_and_a_type_that_grows_are_no_states(with_state):
    obs = with_state.obs
    lone = ~obs["planted"] | (obs["donor"] == "d0drug")
    fewer = (obs["cell_type"] == "type1") & (obs["condition"] == "ctrl")
    result = sida.compare(with_state[lone & (~fewer | (np.arange(len(obs)) % 4 == 0))], *KEYS)
    assert result.states.empty and not result.cells["significant"].any()
    assert result.abundance.query("adjusted_p_value < 0.05")["cell_type"].tolist() == ["type1"]


def test_states_are_sought_without_a_sample_whose_covariate_is_unknown(with_state):
    adata = with_state.copy()
    adata.obs["sex"] = adata.obs["tech"].where(adata.obs["donor"] != "d0ctrl")
    cells = sida.compare(adata, *KEYS, covariate_keys="sex").cells
    assert cells["log2_fold_change"].isna().equals(adata.obs["sex"].isna())
    assert cells["significant"][adata.obs["planted"]].mean() > 0.7


def test_the_controls_of_a_study_without_the_treatment_change_no_state(with_state):
    other = with_state[with_state.obs["condition"] == "ctrl"].copy()
    other.obsm["X_sida_plus"] += 100
    both = ad.concat({"own": with_state, "other": other}, label="study", index_unique="-")
    alone, joined = sida.compare(with_state, *KEYS), sida.compare(both, *KEYS, study_key="study")
    columns = ["state", "cells", "share", "baseline_share", "adjusted_p_value"]
    pd.testing.assert_frame_equal(alone.states[columns], joined.states[columns])


def test_the_command_a_backed_file_and_memory_agree(with_state, tmp_path, capsys):
    with_state.write_h5ad(path := tmp_path / "cells.h5ad")
    (sets := tmp_path / "sets.gmt").write_text(
        "\n".join("\t".join([name, "", *own]) for name, own in {"=a": RAISED, "b": OTHERS}.items())
    )
    result = sida.compare(with_state, *KEYS, gene_sets=sets)
    passed = result.gene_sets.query("adjusted_p_value < 0.05")
    assert passed[["cell_type", "direction", "term"]].values.tolist() == [["type0", "up", "=a"]]
    backed = sida.compare(ad.read_h5ad(path, backed="r"), *KEYS, gene_sets=sets)
    for name, table in result.tables.items():
        pd.testing.assert_frame_equal(backed.tables[name], table, rtol=1e-4)
    words = f"compare {path} --sample donor --condition condition --label cell_type".split()
    words += ["--gene-sets", str(sets), "-o", str(folder := tmp_path / "out")]
    assert main(words) == 0 and "type0" in capsys.readouterr().out
    written = pd.read_csv(folder / "tables/differential_expression.tsv", sep="\t")
    np.testing.assert_allclose(written["p_value"], result.genes["p_value"], rtol=1e-4)
    assert "'=a" in (folder / "tables/gene_sets.tsv").read_text()
    assert (folder / "figures/states.png").exists() and (folder / "pseudobulk.h5ad").exists()
    assert main(words) == 1 and "not empty" in capsys.readouterr().err


def test_without_an_embedding_the_summary_says_that_no_states_were_sought():
    result = sida.compare(first_type(make_study()), *KEYS)
    assert result.states.empty and "States not tested" in repr(result)
    assert found_in(result) >= set(RAISED) and result.responses["adjusted_for"][0] == "donor"


def test_a_covariate_removes_its_genes_and_keeps_the_true_ones():
    adata = first_type(make_study(donors=8, paired=False, effect=1.2))
    obs = adata.obs
    obs["age"] = 30 + 4 * obs["donor"].str[1].astype(int) + 25 * (obs["condition"] == "drug")
    scaled(adata, OTHERS, np.exp((obs["age"] - 50) / 25))
    assert len(found_in(sida.compare(adata, *KEYS)) & set(OTHERS)) > 15
    obs["age"] = obs["age"].astype(str).where(obs["donor"] != "d3ctrl", "NA")
    result = sida.compare(adata, *KEYS, covariate_keys="age")
    assert len(found_in(result) & set(OTHERS)) < 2 < 15 < len(found_in(result) & set(RAISED))
    (row,) = result.responses.itertuples()
    assert row.adjusted_for == "age" and "'age' is not known: 'd3ctrl'" in row.notes


@pytest.mark.parametrize(
    ("values", "slope"),
    [
        ([1, 2, 3], True),
        (["34", "NA", "51.5"], True),
        (["1", "2", "3"], False),
        (["f", "2"], False),
    ],
)
def test_numbers_are_slopes_and_codes_are_groups(values, slope):
    assert (covariate_values(pd.Series(values)).dtype.kind == "f") == slope


@pytest.mark.parametrize(
    "design",
    [
        {"covariate_keys": ["tech", "site"]},
        {"formula": "~ tech + site + condition", "contrast": ["condition", "drug", "ctrl"]},
    ],
)
def test_the_columns_that_are_confounded_are_named_and_no_others(design):
    adata = make_study(paired=False, cells=20)
    adata.obs["site"] = adata.obs["condition"] + "'s site"
    with pytest.raises(InputError, match="confounded") as refusal:
        sida.compare(adata, *KEYS, **design)
    assert [f"'{n}'" in str(refusal.value) for n in ("site", "condition", "tech")] == [1, 1, 0]


@given(st.integers(0, 1000), st.sets(st.sampled_from("abcd")))
def test_a_column_is_confounded_with_exactly_those_that_add_up_to_it(seed, summed):
    columns = pd.DataFrame(np.random.default_rng(seed).normal(size=(9, 5)), columns=[*"abcdx"])
    if summed:
        columns["x"] = columns[list(summed)].sum(axis=1)
    said = unfit(columns.to_numpy(), np.array(columns.columns), np.eye(5)[4])
    assert {name for name in "abcd" if f"'{name}'" in said} == summed


def test_a_trend_finds_more_than_pairs_and_gives_the_change_from_end_to_end():
    adata = first_type(dosed(cells=200))
    trend, pairs = (sida.compare(adata, *KEYS, trend=own) for own in (None, False))
    assert trend.responses[["condition", "baseline"]].values.tolist() == [["trend to 15", "0"]]
    assert set(pairs.responses["condition"]) == {"5", "10", "15"}
    assert len(found_in(trend) & set(RAISED)) > len(found_in(pairs) & set(RAISED))
    changes = trend.genes.set_index("gene")["log2_fold_change"][RAISED]
    assert changes.median() == pytest.approx(0.9 / np.log(2), abs=0.15)
    doses, names = adata.obs["condition"], ["none", "low", "mid", "high"]
    ordered = pd.Categorical.from_codes(doses // 5, names, ordered=True)
    for values, options in ((ordered, {}), (doses.astype(str), {"trend": True})):
        adata.obs["condition"] = values
        same = sida.compare(adata, *KEYS, **options)
        np.testing.assert_allclose(same.genes["p_value"], trend.genes["p_value"], rtol=1e-6)


def test_a_trend_within_donors_is_paired():
    adata = first_type(dosed())
    adata.obs["donor"] = adata.obs["donor"].str[:2]
    (row,) = sida.compare(adata, *KEYS).responses.itertuples()
    assert (row.adjusted_for, row.samples, row.baseline_samples) == ("donor", 6, 6)


@pytest.mark.parametrize(("slope", "least", "most"), [(2, 0.7, 1), (0, 0, 0.2)])
def test_the_embedding_keeps_a_trend_with_one_sample_for_each_value(slope, least, most):
    adata = dosed(slope=slope)
    ages = adata.obs["condition"] + adata.obs["donor"].str[1].astype(int)
    adata.obs["condition"] = ages
    sida.integrate(adata, "donor", "cell_type", condition_key="condition")
    kept = adata.uns["sida"]["sida_plus"]["condition_kept"].iloc[:, -1]
    assert kept.between(least, most).all()
    own = first_type(adata)
    means = pd.DataFrame(own.obsm["X_sida_plus"]).groupby(own.obs["condition"].to_numpy()).mean()
    along = means @ (means.iloc[-1] - means.iloc[0])
    assert not slope or along.corr(means.index.to_series()) > 0.97


@pytest.fixture(scope="module")
def two_factors():
    """The drug raises `RAISED` in all samples, and `OTHERS` only under the kit t1."""
    adata = first_type(make_study(donors=8, paired=False))
    both = (adata.obs["condition"] == "drug") & (adata.obs["tech"] == "t1")
    return scaled(adata, OTHERS, np.where(both, 12, 1))


def test_a_formula_finds_the_interaction_by_name_or_by_weights(two_factors):
    contrasts = "tech[T.t1]:condition[T.drug]", [0, 0, 0, 1]
    named, weighted = (
        sida.compare(two_factors, *KEYS, formula="~ tech * condition", contrast=contrast)
        for contrast in contrasts
    )
    assert len(found_in(named) ^ set(OTHERS)) <= 2
    np.testing.assert_allclose(named.genes["p_value"], weighted.genes["p_value"])


def test_a_contrast_has_pydeseq2s_fold_changes(two_factors):
    formula, contrast = "~ tech * condition", ["condition", "drug", "ctrl"]
    result = sida.compare(two_factors[:, :60], *KEYS, formula=formula, contrast=contrast)
    samples = two_factors.obs.groupby("donor").first()
    counts = result.pseudobulk.to_df().set_axis(result.pseudobulk.obs["sample"].tolist())
    fit = DeseqDataSet(counts=counts, metadata=samples, design=formula, n_cpus=1, quiet=True)
    fit.deseq2()
    own = result.genes.set_index("gene")["log2_fold_change"] * np.log(2)
    np.testing.assert_allclose(own, fit.varm["LFC"]["condition[T.drug]"][own.index], atol=0.05)


def test_a_second_treatment_of_the_same_donors_divides_their_samples():
    adata = first_type(make_study(donors=3, cells=400))
    adata.obs["boost"] = np.where(np.arange(adata.n_obs) % 2, "yes", "no")
    scaled(adata, OTHERS, np.where(adata.obs["boost"] == "yes", 4, 1))
    design = {"formula": "~ donor + boost + condition", "contrast": ["boost", "yes", "no"]}
    result = sida.compare(adata, *KEYS, **design)
    assert len(result.pseudobulk) == 12 and found_in(result) >= set(OTHERS)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"formula": "~ condition"}, r"condition\[T.drug\]"),
        ({"formula": "~ condition", "contrast": ["condition", "dug", "ctrl"]}, "mean 'drug'"),
        ({"formula": "~ condition", "contrast": ["condition", "drug", "drug"]}, "nothing"),
        ({"formula": "~ conditon", "contrast": [0, 1]}, "mean 'condition'"),
        ({"formula": "~ condition + len(tech)"}, "Make that a column"),
        ({"formula": "~ 1", "contrast": [1]}, "no column"),
        ({"formula": "~ condition +* ("}, "cannot be read"),
        ({"formula": "counts ~ condition"}, "cannot be read"),
        ({"formula": "~ condition", "covariate_keys": ["tech"]}, "whole design"),
        ({"contrast": [0, 1]}, "needs a formula"),
        ({"covariate_keys": ["sample"]}, "too few to fit"),
        ({"baseline": "control"}, "no condition"),
        ({"trend": True}, "three values"),
        ({"use_rep": "X_pca"}, "no embedding"),
        ({"level": 0}, "level 1"),
    ],
)
def test_what_cannot_be_meant_is_refused(options, message):
    with pytest.raises(InputError, match=message):
        sida.compare(make_study(donors=3, cells=20), *KEYS, **options)


def test_an_unknown_baseline_is_asked_for_and_one_sample_draws_a_warning():
    with pytest.raises(InputError, match="baseline"):
        sida.compare(make_study(levels=("young", "old"), cells=20), *KEYS)
    with pytest.warns(InputWarning, match="1 usable sample"):
        assert sida.compare(make_study(donors=1, cells=20), *KEYS).genes.empty


def test_types_are_joined_at_a_level_of_the_tree():
    adata = make_study(donors=3)
    names = {"type0": "CD4 T", "type1": "CD8 T", "type2": "alpha cell", "type3": "alpha cell"}
    adata.obs["cell_type"] = adata.obs["cell_type"].map(names)
    result = sida.compare(adata, *KEYS, level=1)
    assert len(result.responses) == 2
    assert found_in(result, result.responses["cell_type"][0]) >= set(RAISED)
    adata.obs["cell_type"] = np.arange(adata.n_obs) % 2
    assert set(sida.compare(adata, *KEYS, level=1).responses["cell_type"]) == {"0", "1"}


def test_another_types_soup_is_flagged_and_a_types_own_response_is_not():
    adata = make_study(cells=400)
    counts, rng = adata.X.toarray(), np.random.default_rng(0)
    source, treated = adata.obs["cell_type"].eq("type3"), adata.obs["condition"].eq("drug")
    leak = np.where(source, 1, np.where(treated, 0.08, 0.01))
    counts[:, 20:40] = rng.poisson(np.outer(leak, rng.uniform(10, 40, 20)))
    adata.X = sparse.csr_matrix(counts)
    result = sida.compare(adata, *KEYS)
    assert found_in(result) >= {*RAISED, *OTHERS}
    flagged = result.genes.query("ambient and cell_type == 'type0'")
    flagged = flagged.set_index("gene")["ambient_from"]
    assert (flagged[OTHERS] == "type3").all() and len(flagged.index.intersection(RAISED)) < 2
    named = figures.volcano(result, "type0", ax=Figure().subplots()).texts
    assert named and not {text.get_text() for text in named} & set(OTHERS)


def test_a_gene_is_tested_in_the_samples_that_measured_it():
    """The second study has mostly cases, and lacks the first ten genes and ten others."""
    first, second = (first_type(make_study(4, False)) for _ in range(2))
    second = second[~second.obs["donor"].isin(["d0ctrl", "d1ctrl"])]
    second = second[:, ~second.var_names.isin([*RAISED[:10], *OTHERS[:10]])]
    both = ad.concat({"a": first, "b": second}, join="outer", label="study", index_unique="-")
    result = sida.compare(both, *KEYS, study_key="study")
    assert len(found_in(result) & set(RAISED[:10])) > 7 and not found_in(result) & set(OTHERS[:10])
    alone = sida.compare(first, *KEYS).genes.set_index("gene")["p_value"]
    own = result.genes.set_index("gene")["p_value"]
    lacking = alone.index.intersection(OTHERS[:10])
    np.testing.assert_allclose(own[lacking], alone[lacking], rtol=0.01)
    assert "Only some samples measured 20 genes" in result.responses["notes"][0]
