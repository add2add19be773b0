"""Several batch columns and a condition, from the columns to the embedding and its scores."""

import warnings

import anndata as ad
import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import sparse

import sida
from designed import apart, make_study
from sida.cli import main
from sida.core.columns import as_text, combined
from sida.core.design import Design, evident_baseline
from sida.core.findings import Findings
from sida.harmonise.collection import Sources, load_collection
from sida.harmonise.single import cells_from
from sida.io.h5ad import write_h5ad
from sida.pipeline.store import load_cells


def integrated(adata, batch="sample", label="cell_type", **options):
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        sida.integrate(adata, batch, label, **options)
    return " ".join(str(warning.message) for warning in caught)


def of_type(adata, name):
    return (adata.obs["cell_type"] == name).to_numpy()


def design(conditions, replicate=None, by=None, **factors):
    return Design.of(pd.DataFrame(factors), pd.Series(list(conditions)), replicate, by)


@given(st.lists(st.tuples(*[st.sampled_from(["1", "2", "1 + 2", "2 + 1", "'1'"])] * 3), min_size=1))
def test_a_combination_tells_apart_exactly_what_its_parts_do(pairs):
    joined = combined([as_text(np.array(part)) for part in zip(*pairs, strict=True)])
    assert len(joined.categories) == len(set(pairs)) == len(set(zip(joined, pairs, strict=True)))


def test_the_declared_column_gives_the_samples():
    columns = {"lane": list("12345678"), "donor": list("ppqqrrss"), "kit": list("uuvvuuvv")}
    found = design("aaaabbbb", "donor", **columns)
    assert found.names.tolist() == list("pqrs")
    assert (list(found.crossed), found.confounded, found.readings) == (["kit"], (), ())
    assert "--sample" in design("aaaabbbb", **columns).untestable
    assert design("aabb", "donor", donor=list("pqrs"), kit=list("uuvv")).confounded == ("kit",)
    assert design("abab", donor=list("ppqq")).names.tolist() == ["p + a", "p + b", "q + a", "q + b"]


@given(st.integers(0, 100))
def test_effects_are_adjusted_for_an_unbalanced_column(seed):
    effect, offset = np.random.default_rng(seed).normal(size=(2, 5))
    found = design("aaaabbbb", "sample", sample=list("12345678"), kit=list("uuuvuvvv"))
    means = np.outer(np.arange(8) > 3, effect) + np.outer([0, 0, 0, 1, 0, 1, 1, 1], offset)
    fitted = found.effects(means, np.full(8, 50))
    np.testing.assert_allclose(fitted.difference(1, 0)[0], effect, atol=1e-9)
    assert fitted.freedom == 5


@pytest.mark.parametrize("batch", ["sample", "donor", ["tech", "donor"], ["sample", "tech"]])
@pytest.mark.parametrize("label", ["cell_type", None])
def test_a_condition_is_kept_where_it_acts_and_the_batches_go(batch, label):
    adata = make_study(tech=0.1 if batch == "sample" else 0.4)
    integrated(adata, batch, label, condition_key="condition")
    assert apart(adata, "condition", of_type(adata, "type0")) > 0.9
    assert apart(adata, "condition", of_type(adata, "type3")) < 0.15
    for name in ("type0", "type3"):
        assert apart(adata, "tech", of_type(adata, name)) < (0.2 if label else 0.3)  # Harmony's


def test_every_batch_column_is_removed(tmp_path):
    adata = make_study(levels=("ctrl",), cells=200, tech=0.4)
    adata.obs["day"] = np.arange(adata.n_obs) % 2
    adata.write_h5ad(source := tmp_path / "in.h5ad")
    for method in ("sida_plus", "harmony", "limma"):
        columns = ["--batch", "tech", "--batch", "day", "--label", "cell_type", "--method", method]
        assert main(["integrate", str(source), *columns, "-o", str(tmp_path / "o.h5ad")]) == 0
        result = ad.read_h5ad(tmp_path / "o.h5ad")
        assert apart(result, "tech", of_type(adata, "type0"), f"X_{method}") < 0.3


@pytest.mark.parametrize("seed", range(3))
def test_a_false_condition_keeps_nothing(seed):
    adata = make_study(donors=3, paired=False, effect=0, seed=seed)
    assert "keeps little" in integrated(adata, condition_key="condition")
    assert apart(adata, "condition", of_type(adata, "type0")) < 0.08


def test_a_real_condition_does_not_carry_a_false_one():
    adata = make_study(donors=3, paired=False, levels=("a", "b", "drug"))
    integrated(adata, condition_key="condition")
    rows = of_type(adata, "type0")
    assert apart(adata, "condition", rows & (adata.obs["condition"] != "a")) > 0.8
    assert apart(adata, "condition", rows & (adata.obs["condition"] != "drug")) < 0.15


def test_a_state_and_a_type_of_one_condition_stay_its_own():
    adata = make_study(paired=False, cells=200, effect=0)
    treated = (adata.obs["condition"] == "drug").to_numpy()
    state = treated & of_type(adata, "type0") & (np.arange(adata.n_obs) % 3 == 0)
    renamed = treated & of_type(adata, "type1")
    counts = adata.X.toarray()
    counts[state | renamed, :20] = 3 * counts[state | renamed, :20] + 2
    adata.X, adata.obs["state"] = sparse.csr_matrix(counts), state
    adata.obs.loc[renamed, "cell_type"] = "activated"
    integrated(adata, condition_key="condition")
    assert apart(adata, "state", of_type(adata, "type0")) > 0.9
    assert set(adata.obs["inferred_label"][renamed]) == {"activated"}
    assert apart(adata, "cell_type", renamed | of_type(adata, "type1")) > 0.9


def test_two_populations_within_one_batch_stay_apart():
    adata = make_study(donors=3, cells=300)
    adata = adata[(adata.obs["donor"] == "d0") | (adata.obs["condition"] == "ctrl")].copy()
    adata.obs["cell"] = adata.obs_names
    integrated(adata, "donor")
    assert apart(adata, "condition", of_type(adata, "type0"), other="cell") > 0.8


def test_limma_protects_the_condition_and_harmony_says_that_it_cannot():
    adata = make_study(paired=False)
    assert "cannot protect" not in integrated(adata, method="limma", condition_key="condition")
    assert apart(adata, "condition", of_type(adata, "type0"), "X_limma") > 0.9
    assert "cannot protect" in integrated(adata, method="harmony", condition_key="condition")


def caveats(adata, batch, condition=None, **options):
    options |= {"label_key": "cell_type", "condition_key": condition, "source": "in"}
    cells_from(adata, batch_key=batch, findings=(findings := Findings()), **options)
    return " ".join(findings.caveats)


def test_a_design_that_cannot_answer_says_so_and_keeps_the_difference():
    adata = make_study(paired=False, cells=200)
    assert not caveats(adata, "sample", "condition")
    adata.obs["kit"] = adata.obs["condition"].map({"ctrl": "v2", "drug": "v3"})
    assert "cannot tell the condition from 'kit'" in caveats(
        adata, ["kit", "sample"], "condition", sample_key="sample"
    )
    pair = adata[adata.obs["donor"].isin(["d0ctrl", "d0drug"])].copy()
    assert "Each condition has one sample" in integrated(pair, condition_key="condition")
    pair.obs["cell"] = pair.obs_names
    assert apart(pair, "condition", of_type(pair, "type0"), other="cell") > 0.8


def test_healthy_donors_beside_paired_patients_are_no_confounding():
    groups = [make_study(3, levels=("pre", "post")), make_study(3, False, levels=["healthy"])]
    assert not caveats(ad.concat(groups, index_unique="-"), "donor", "condition")


def test_a_type_that_each_condition_names_otherwise_is_questioned():
    adata = make_study(paired=False)
    treated = adata.obs["condition"] == "drug"
    adata.obs.loc[treated & of_type(adata, "type1") & (np.arange(1440) % 2), "cell_type"] = "new"
    assert not caveats(adata, "donor", "condition")
    adata.obs.loc[treated & of_type(adata, "type1"), "cell_type"] = "new"
    assert "has 'new', and only the second 'type1'" in caveats(adata, "donor", "condition")


def way_to_the_drug(adata, rows):
    """Where these cells of type0 lie, from the controls (0) to the treated (1)."""
    points, own = adata.obsm["X_sida_plus"], of_type(adata, "type0")
    ctrl, drug = (
        points[own & ~rows & (adata.obs["truth"] == name).to_numpy()].mean(axis=0)
        for name in ("ctrl", "drug")
    )
    return (points[own & rows].mean(axis=0) - ctrl) @ (drug - ctrl) / np.square(drug - ctrl).sum()


@pytest.mark.parametrize("label", ["cell_type", None])
@pytest.mark.parametrize("control, truth", [("ctrl", "ctrl"), ("a", "ctrl"), ("a", "drug")])
def test_cells_without_a_condition_are_not_put_half_way(label, control, truth):
    adata = make_study(paired=False)
    obs = adata.obs.assign(truth=adata.obs["condition"])
    blank = obs["donor"].isin([f"d0{truth}", f"d1{truth}"]).to_numpy()
    adata.obs = obs.assign(condition=obs["truth"].replace("ctrl", control).mask(blank))
    assert "no condition for 240 cells" in integrated(adata, label=label, condition_key="condition")
    assert way_to_the_drug(adata, blank) == pytest.approx(float(truth == "drug"), abs=0.15)


@pytest.mark.parametrize("condition", [None, "ctrl"])
def test_a_study_without_the_treatment_does_not_dilute_it(condition):
    own, other = (
        make_study(donors=3, paired=False, effect=1.5),
        make_study(levels=["ctrl"], effect=0, tech=0.6),
    )
    other.obs["condition"] = condition
    both = ad.concat({"own": own, "other": other}, label="study", index_unique="-")
    shares = []
    for adata, study in ((own, None), (both, "study")):
        integrated(adata, condition_key="condition", study_key=study)
        shares.append(adata.uns["sida"]["sida_plus"]["condition_kept"].set_index("type")["kept"])
    assert shares[1]["type0"] == pytest.approx(shares[0]["type0"], abs=0.1)
    assert shares[1]["type0"] > 0.5


@given(st.integers(0, 100), st.booleans())
@settings(max_examples=20, deadline=None)
def test_undeclared_lanes_keep_no_more_than_the_donors_allow(seed, paired):
    rng, samples = np.random.default_rng(seed), np.arange(24) // 3
    columns = {"donor": samples % (4 if paired else 8), "lane": np.arange(24)}
    conditions, cells = np.repeat(["a", "b"], 12), np.ones(24)
    values = rng.normal(size=(8, 30))[samples] + rng.normal(0, 0.1, (24, 30))
    unknown, by_donor, by_lane = (
        found.effects(*found.sample_means(values, cells)).replicated()
        for name in (None, "donor", "lane")
        for found in [
            design(conditions, name, **(columns if name != "lane" else {name: columns[name]}))
        ]
    )
    assert unknown <= by_donor + 1e-6
    assert unknown <= by_lane + 1e-6


def test_like_samples_have_exactly_equal_rows():
    found = design("a" * 9 + "b" * 9, "donor", donor=range(18), kit=list("uvw") * 6)
    model, names = found.matrix(np.arange(18), np.eye(len(found.levels))[found.conditions])
    assert (names, len(np.unique(model, axis=0))) == (["kit"], 6)


@pytest.mark.parametrize(
    "levels, order, baseline",
    [
        ("MS untreated|control", "", "control"),
        ("WT_treated|WT_untreated", "", "WT_untreated"),
        ("non-healthy|Normal", "", "Normal"),
        ("Healthy donor|COVID", "", "Healthy donor"),
        ("healthy|untreated|treated", "", None),
        ("post|pre", "", None),
        ("post|pre", "screening|pre|post", "pre"),
        ("COVID|healthy", "COVID|healthy", None),
    ],
)
def test_a_baseline_is_taken_only_beyond_doubt(levels, order, baseline):
    assert evident_baseline(levels.split("|"), [order.split("|")]) == baseline


def test_the_check_shows_samples_pairs_and_baseline_or_asks_for_them(tmp_path, capsys):
    adata = make_study(levels=("post", "pre"), cells=30)
    adata.obs["lane"] = np.arange(adata.n_obs) % 2
    adata.obs["time"] = pd.Categorical(adata.obs["condition"], ["pre", "post"], ordered=True)
    adata.write_h5ad(source := tmp_path / "in.h5ad")

    def check(*options):
        main(["check", str(source), "--batch", "donor", "--batch", "lane", *options])
        return capsys.readouterr().out

    said = check("--condition", "condition")
    assert "with --sample" in said and "with --baseline" in said and "against" not in said
    said = check("--condition", "time", "--sample", "donor")
    assert (
        "'post' against 'pre': 6 and 6 samples, compared within" in said
        and "Baseline: 'pre'" in said
    )
    assert said.index("Baseline") < said.index("Cells by")
    assert "Baseline: 'post'" in check("--condition", "time", "--baseline", "post")
    assert "'Pre', is no condition" in check("--condition", "time", "--baseline", "Pre")


def test_a_label_table_applies_by_study_in_one_file(tmp_path):
    adata = make_study(cells=20)
    table = tmp_path / "labels.csv"
    table.write_text("dataset,original,cell_type\nt0,type0,A\nt1,type0,B\n")
    keys = {"batch_key": "condition", "label_key": "cell_type", "label_table": table}
    cells, _ = cells_from(adata, study_key="tech", tissue="blood", source="in", **keys)
    renamed = adata.obs["tech"].map({"t0": "A", "t1": "B"})
    expected = renamed.where(of_type(adata, "type0"), adata.obs["cell_type"])
    assert cells.labels.tolist() == expected.tolist()
    assert (cells.tissue, len(cells.expression.batch_names)) == ("blood", 4)
    assert cells.obs["study"].tolist() == adata.obs["tech"].tolist()


def test_synonyms_tie_batches_together():
    adata = make_study(donors=1)
    names = {"ctrl": ["NK", "B", "CD14 Mono", "pDC"], "other": list("wxyz")}
    names["drug"] = ["natural killer cell", "B cells", "CD14+ Monocytes", "plasmacytoid DC"]
    kinds, said = adata.obs["cell_type"].str[-1].astype(int), {}
    for second in ("drug", "other"):
        labels = np.array([names["ctrl"], names[second]])
        adata.obs["cell_type"] = labels[1 * (adata.obs["condition"] == "drug"), kinds]
        said[second] = caveats(adata, "condition")
    assert "no type in common" in said["other"] and "Confounding" not in said["drug"]


ANYTHING = st.sampled_from([None, np.nan, "", " a", "a", "b", 1, 2.5, True, b"x", [1], 1j])


@given(st.lists(ANYTHING, min_size=4, max_size=4), st.booleans())
@settings(max_examples=40, deadline=None, derandomize=True)
def test_an_undeclared_column_never_stops_a_run(values, inferred):
    adata = make_study(donors=2, cells=15)
    codes = pd.factorize(adata.obs["sample"])[0]
    adata.obs.loc[codes == 0, "cell_type"] = "its own"
    column = pd.Series(values, dtype=object).iloc[codes].set_axis(adata.obs_names)
    adata.obs["other"] = column.infer_objects() if inferred else column
    adata.obs["sex"] = np.array([None, "f", "m", "m"])[codes]
    cells, _ = cells_from(adata, batch_key="sample", label_key="cell_type", source="in")
    assert list(cells.obs) == ["dataset", "batch"]


def test_an_undeclared_condition_is_named_and_an_idle_column_is_not():
    adata = make_study(paired=False)
    said = caveats(adata, "sample")
    assert "--condition condition" in said
    assert "'tech'" not in said and "'donor'" not in said
    assert not caveats(make_study(paired=False, effect=0), "sample")
    adata.obs = adata.obs.rename(columns={"condition": "study"})
    assert not caveats(adata, "sample")


def test_an_undeclared_study_of_controls_is_named():
    own, other = make_study(3, False), make_study(3, False, levels=["ctrl"], effect=0, seed=1)
    other.obs["donor"] += "x"
    both = ad.concat({"own": own, "other": other}, label="study", index_unique="-")
    said = caveats(both, "donor", "condition")
    assert "'study'" in said and "false changes" in said and "--condition" not in said


def test_donors_and_lanes_of_one_number_in_two_studies_are_not_pairs():
    adata = make_study(donors=8, paired=False, cells=10)
    number, treated = adata.obs["donor"].str[1].astype(int), adata.obs["condition"] == "drug"
    adata.obs["study"] = number // 4
    adata.obs["donor"] = number % 4 + 4 * (treated == (number > 3))
    keys = {"condition_key": "condition", "sample_key": "donor", "study_key": "study"}
    cells, _ = cells_from(adata, batch_key=["donor", "tech"], source="in", **keys)
    assert "donor" not in cells.expression.design.crossed


def test_a_missing_value_that_became_text_is_no_condition():
    adata = make_study()
    adata.obs["condition"] = adata.obs["condition"].mask(adata.obs["donor"] == "d0").astype(str)
    assert "no condition for 240 cells" in caveats(adata, "donor", "condition")


def test_the_check_asks_whether_fractions_are_counts():
    adata = make_study()
    adata.X.data *= np.random.default_rng(0).uniform(0.9, 1, adata.X.nnz).astype(np.float32)
    assert "no gene can be tested" in caveats(adata, "donor", "condition")
    assert not caveats(adata, "donor", "condition", values="counts")


def test_a_sheet_pairs_donors_across_files(tmp_path):
    adata = make_study()
    for name, rows in adata.obs.groupby("condition").groups.items():
        adata[rows].write_h5ad(tmp_path / f"{name}.h5ad")
    rows = [
        f"{name},{name}.h5ad,dataset | donor,cell_type,{name},donor" for name in ("ctrl", "drug")
    ]
    sheet = tmp_path / "s.csv"
    sheet.write_text(
        "\n".join(["dataset,path,batch_column,label_column,condition,sample_column", *rows])
    )
    joined, _ = load_collection(
        Sources(sheet, None, tmp_path, tmp_path, baseline="drug", tissue="blood"),
        findings := Findings(),
    )
    assert joined.obs["batch"].nunique() == 12
    write_h5ad(joined, tmp_path / "joined.h5ad")
    cells = load_cells(tmp_path / "joined.h5ad")
    found = cells.expression.design
    assert (cells.tissue, found.baseline, len(found.names), found.untestable) == (
        "blood",
        1,
        12,
        "",
    )
    assert cells.obs["study"].equals(cells.obs["dataset"])
    assert any("6 and 6 samples, compared within" in note for note in findings.notes)


def test_the_scoreboard_rewards_keeping_the_response_and_not_erasing_it():
    adata = make_study(donors=3, cells=250)

    def scores(method):
        with warnings.catch_warnings(action="ignore"):
            table = sida.evaluate(adata, "sample", "cell_type", method, condition_key="condition")
        return table.set_index("metric")["value"]

    def erased(cells):
        logged = np.log1p(cells.to_df()).assign(kind=adata.obs["cell_type"].to_numpy())
        means = logged.groupby(["kind", cells.obs["sample"]], observed=True).transform("mean")
        return (logged[means.columns] - means).to_numpy()

    kept, lost = scores("sida_plus"), scores(erased)
    assert kept["response"] > 0.9 > 0.3 > lost["response"]
    assert kept["mixing"] > 0.95
