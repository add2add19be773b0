"""A gene has one identity, whatever it is called, and no real gene is taken for something else."""

from pathlib import Path

import anndata as ad
import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import sparse

from data_input import made
from data_input.made import entered, load, rows_for, tiny
from sida import Reference, integrate
from sida.core.errors import InputError
from sida.core.findings import Findings
from sida.harmonise import gene_tables
from sida.harmonise.collection import load_with_own
from sida.harmonise.gene_tables import nomenclature, orthologues_in, species_of
from sida.harmonise.genes import Genes, name_genes, split_names
from sida.harmonise.identity import as_orthologues, positions_in, with_common_names
from sida.harmonise.single import cells_from
from sida.io.readers import read_cells
from sida.labels.ontology import RELEASE

HUMAN, MOUSE = nomenclature("human"), nomenclature("mouse")
ID_OF = {symbol: f"ENSG{number:0>11}" for number, symbol in HUMAN.of_number.items() if number}
OLD_OF = {symbol: old for old, symbol in HUMAN.previous.items()}
RENAMED = sorted(OLD_OF.keys() & ID_OF.keys())
TP53 = "ENSG00000141510"
SAVED = Path(__file__).parents[1] / "plus"


def plain(names):
    return Genes(list(names), [""] * len(names))


def named(index, **columns):
    return name_genes(pd.DataFrame(columns, index), "in", Findings())


def by_gene(collection):
    return collection.to_df().to_dict("list")


@pytest.mark.parametrize("table", [HUMAN, MOUSE], ids=["human", "mouse"])
def test_no_human_or_mouse_gene_is_left_out(table):
    symbols = sorted(table.current)
    assert len(symbols) > 40_000 and {"GC", "Gc"} & table.current
    assert named(symbols).symbols == symbols
    path = made.put("in.tsv", "\t".join(["cell", *symbols]) + "\nc1" + "\t1" * len(symbols))
    assert read_cells(path, orientation="cells_by_genes").var_names.tolist() == symbols


def test_a_column_of_gc_content_is_no_cell():
    path = made.put("in.csv", "gene,GC,c1,c2\nGC,41,1,2\nTP53,55,3,4\n")
    assert read_cells(path).to_df().to_dict("list") == {"GC": [1, 2], "TP53": [3, 4]}


def test_genes_of_other_species_and_any_gene_with_an_id_are_kept():
    assert named(["ADT1", "HTO1"]).symbols == ["ADT1", ""]
    assert named(["gc", "adt-1", "nan", "ADT-CD3"]).symbols == ["gc", "adt-1", "nan", ""]
    assert named(["STOP", "Age"], ids=[TP53, "ENSG00000000001"]).symbols == ["STOP", "Age"]


@pytest.mark.parametrize(
    "spelling",
    [
        *(f"{TP53}{end}" for end in ("", ".17", ".5_2", ".14_PAR_Y", "-PAR-Y", "-1")),
        *(f"{start}{TP53}" for start in ("GRCh38_", "hg19-", "gene:")),
        TP53.lower(),
    ],
)
def test_every_spelling_of_an_id_is_that_id(spelling):
    assert split_names([spelling]) == Genes([TP53], [TP53])


@given(
    st.sampled_from(sorted(HUMAN.current | MOUSE.current)),
    st.sampled_from(["{s}_{i}", "{i}_{s}", "{i}.3|{s}", "{s} ({i})", "{s}--{i}.12", "{i}:{s}"]),
)
def test_a_name_that_holds_both_gives_the_symbol_and_the_id(symbol, form):
    assert split_names([form.format(s=symbol, i=TP53)]) == Genes([symbol], [TP53])


@pytest.mark.parametrize("index", [["0", "1"], ["17", "905"], ["f_a", "f_b"], ["FBgn1", "FBgn2"]])
def test_columns_of_cellxgene_are_found_whatever_the_index(index):
    found = named(index, feature_id=["FBgn1", "FBgn2"], feature_name=["Act5C", "dpp"])
    assert found == Genes(["Act5C", "dpp"], ["FBgn1", "FBgn2"])


def test_an_index_of_symbols_outranks_a_column():
    assert named(["TP53", "INS"], feature_name=["Trp53", "Ins2"]).symbols == ["TP53", "INS"]


def test_old_symbols_and_ids_meet_current_symbols_and_the_ledger_lists_them():
    collection, findings = load(
        *rows_for(
            old=tiny([[1, 2, 3, 4]], ["ATP5E", "SEPT7", "TP53", "HLA.DRA"]),
            ids=tiny([[5, 6, 7, 8]], [ID_OF[s] for s in ("ATP5F1E", "SEPTIN7", "TP53", "HLA-DRA")]),
            new=tiny([[9, 10, 11, 12]], ["ATP5F1E", "SEPT7", "TP53", "HLA-DRA"]),
        )
    )
    assert by_gene(collection) == {
        "ATP5F1E": [1, 5, 9],
        "HLA-DRA": [4, 8, 12],
        "SEPT7": [2, 6, 10],  # outdated, but the only symbol that the user has for it
        "TP53": [3, 7, 11],
    }
    renamed = entered(findings, "gene", "renamed")
    assert (renamed["ATP5E"], renamed[TP53], len(renamed)) == ("ATP5F1E", "TP53", 6)


def test_old_mouse_symbols_meet_too():
    rows = rows_for(a=tiny([[1, 2]], ["Atp5e", "Sept7"]), b=tiny([[3, 4]], ["Atp5f1e", "Septin7"]))
    assert by_gene(load(*rows)[0]) == {"Atp5f1e": [1, 3], "Septin7": [2, 4]}


def test_a_gene_whose_id_changed_between_assemblies_is_matched_by_its_symbol():
    one, two = tiny([[1, 2]], ["CCL5", "TP53"]), tiny([[3, 4]], ["CCL5", "TP53"])
    one.var["ids"], two.var["ids"] = ["ENSG00000161570", TP53], [ID_OF["CCL5"], TP53]
    assert by_gene(load(*rows_for(one=one, two=two))[0]) == {"CCL5": [1, 3], "TP53": [2, 4]}


@pytest.mark.parametrize(
    ("name", "others"), [("CCNL1", ["MCM2"]), ("MCM2", ["MCM7"]), ("QARS", ["QARS1", "EPRS1"])]
)
def test_a_current_or_ambiguous_symbol_is_not_renamed(name, others):
    lists = {"a": plain([name, "ACTB"]), "b": plain([*others, "ACTB"])}
    assert with_common_names(lists, Findings()) == lists
    assert positions_in(lists["b"], lists["a"]).tolist() == [-1, len(others)]


def test_the_tables_do_not_touch_another_species():
    fly = ["Act5C", "dpp", "wg", "hh", "ftz", "eve", "CG1234", "Atp5e"]
    assert species_of(fly) is None
    assert positions_in(plain(["Atp5f1e", "Actb"]), plain(fly)).max() == -1


@given(st.lists(st.sampled_from(RENAMED), min_size=1, max_size=12, unique=True), st.data())
def test_genes_meet_in_any_mix_of_names_and_any_order(symbols, data):
    def spelled():
        order = data.draw(st.permutations(symbols))
        names = [data.draw(st.sampled_from([s, OLD_OF[s], f"{ID_OF[s]}.2"])) for s in order]
        return order, split_names(names)

    (first, one), (second, two) = spelled(), spelled()
    assert [first[at] for at in positions_in(one, two)] == second
    common = with_common_names({"one": one, "two": two}, Findings())
    names = dict(zip(first, common["one"].symbols, strict=True))
    assert names == dict(zip(second, common["two"].symbols, strict=True))
    assert set(names.values()) <= {*one.symbols, *two.symbols}


def test_lists_that_agree_read_no_table(monkeypatch):
    monkeypatch.setattr("sida.harmonise.identity.species_of", None)
    genes = plain(["ATP5E", "TP53"])
    assert with_common_names({"a": genes, "b": genes}, Findings())["b"] == genes
    assert positions_in(genes, genes).tolist() == [0, 1]


def alone(rows, names):
    cells, ledger = cells_from(tiny(rows, names), batch_key=None, label_key=None, source="in")
    values = dict(zip(cells.expression.genes, cells.expression.values.sum(0).A1, strict=True))
    return values, {e.item: e.result for e in ledger.entries if e.action == "renamed"}


def test_an_outer_join_has_one_gene_and_one_annotation_has_two():
    names = ["ATP5E", "ATP5F1E", "LSMD1", "NAA38"]
    values, renamed = alone([[1, 0, 1, 2], [0, 2, 1, 2]] * 20, names)
    assert values == {"ATP5F1E": 60, "LSMD1": 40, "NAA38": 80}
    assert renamed == {"ATP5E": "ATP5F1E"}
    by_chance = [[1, 0, 1, 2], [0, 2, 1, 2]] + [[0, 0, 1, 2]] * 38
    assert list(alone(by_chance, names)[0]) == names


def test_a_data_set_with_few_genes_meets_the_others_under_its_own_names():
    old, new = made.cells(), made.cells((5, 5))[:, :6].copy()
    old.var_names, new.var_names = [OLD_OF[s] for s in RENAMED[:40]], RENAMED[:6]
    sources = made.sources(*rows_for(a=old, b=old, few=new))
    collection, own, _ = load_with_own(sources, {}, Findings())
    assert own.n_vars == 40 and sorted(collection.var_names) == RENAMED[:6]
    assert own.var_names[own.var["in_all_datasets"]].tolist() == RENAMED[:6]
    assert (own.to_memory()[-10:, RENAMED[:6]].X != new.X).nnz == 0


def test_orthologues_keep_insulin_and_do_not_sum_a_family():
    mouse = plain(["Ins1", "Ins2", "Trp53", "Gzmb", "Gzmc", "Atp5e", "Malat1"])
    human = as_orthologues(mouse, "human", {}).symbols
    assert human == ["INS", "INS", "TP53", "GZMB", "Gzmc", "ATP5F1E", "MALAT1"]
    back = as_orthologues(plain(["INS", "TP53"]), "mouse", {"Ins1": 1, "Ins2": 2})
    assert back.symbols == ["Ins2", "Trp53"]
    assert as_orthologues(mouse, "mouse", {}) == mouse


def test_names_in_capitals_or_after_a_tab_are_read():
    assert nomenclature("human").symbol("C10ORF54") == "VSIR"
    assert named(["ENSG00000141510\tTP53"]).symbols == ["TP53"]


def test_a_gene_meets_its_namesake_and_not_a_paralogue():
    names = ["Ccl2", "Tmsb4x", "Ifitm3", "Lgals9", "Mycn", "Elob"]
    human = as_orthologues(plain(names), "human", {})
    assert human.symbols == [name.upper() for name in names]
    assert as_orthologues(human, "mouse", {}).symbols == names


def test_a_collection_of_mouse_and_human_needs_one_column():
    human, mouse = rows_for(
        human=tiny([[1, 2]], ["INS", "TP53"]), mouse=tiny([[10, 20, 40]], ["Ins1", "Ins2", "Trp53"])
    )
    collection, findings = load(human, mouse | {"orthologues": "human"})
    assert by_gene(collection) == {"INS": [1, 30], "TP53": [2, 40]}
    assert entered(findings, "gene", "renamed") == {"Ins1": "INS", "Ins2": "INS", "Trp53": "TP53"}
    with pytest.raises(InputError, match="neither human nor mouse"):
        load(human, rows_for(fly=tiny([[1, 2]], ["dpp", "wg"]))[0] | {"orthologues": "human"})


def saved_query():
    """The reference of format 2, and a query in those of its genes that every name exists for."""
    recorded = np.load(SAVED / "version2_answers.npz")
    counts = sparse.csr_matrix(recorded["counts"], dtype=np.float32)
    query = ad.AnnData(counts, var=pd.DataFrame(index=recorded["genes"].astype(object)))
    mice = orthologues_in("mouse")
    usable = [g for g in query.var_names if g in ID_OF and mice.get(g) == [g.capitalize()]]
    assert len(usable) > 150
    return Reference.load(SAVED / "version2.sida"), query[:, usable].copy()


@pytest.mark.parametrize("rename", [ID_OF.get, lambda g: OLD_OF.get(g, g), str.capitalize])
def test_a_query_maps_alike_under_ids_old_symbols_or_mouse_names(rename):
    reference, query = saved_query()
    expected, names = reference.map(query), query.var_names
    query.var_names = list(map(rename, names))
    mapped = reference.map(query, orthologues=rename is str.capitalize)
    np.testing.assert_allclose(mapped.obsm["X_sida_plus"], expected.obsm["X_sida_plus"], atol=1e-4)
    assert mapped.var_names.equals(query.var_names)
    listed = dict(mapped.uns["sida_map"]["genes_renamed"].to_numpy())
    assert listed and listed == {rename(g): g for g in names if rename(g) != g}


def test_a_query_that_is_left_on_disk_maps_as_in_memory():
    reference, query = saved_query()
    query.layers["counts"] = query.X
    query.write_h5ad("query.h5ad")
    mapped = reference.map(ad.experimental.read_lazy("query.h5ad"))
    assert mapped.obs["best_label"].tolist() == reference.map(query).obs["best_label"].tolist()
    with pytest.raises(InputError, match="copy=True"):
        reference.map(ad.read_h5ad("query.h5ad", backed="r")[:50], copy=False)


def test_a_reference_of_format_1_takes_every_spelling_of_its_ids():
    reference = Reference.load(SAVED / "version1.sida")
    names = [f"x{at}|{stable}.4" for at, stable in enumerate(reference.space.ids)]
    assert reference.space.match(names, None, "in").positions.tolist() == [*range(len(names))]


def test_the_wrong_species_is_told_the_option_that_map_and_extend_take(sida):
    reference, query = saved_query()
    query.obs["type"], query.obs["donor"] = reference.map(query).obs["best_label"], "mouse"
    query.var_names = query.var_names.str.capitalize()
    with pytest.raises(InputError, match=r"are mouse, and the reference's human.*`orthologues`"):
        reference.map(query)
    query.write_h5ad("mouse.h5ad")
    files = (SAVED / "version2.sida", "mouse.h5ad", "--orthologues")
    sida("map", *files, "--as-batch", reference.batches[0], "-o", "mapped.h5ad")
    mapped = ad.read_h5ad("mapped.h5ad")
    assert mapped.obs["best_label"].tolist() == query.obs["type"].tolist()
    assert mapped.var["corrected"].all()
    sida("extend", *files, "--batch", "donor", "--label", "type", "-o", "grown.sida")
    grown = Reference.load("grown.sida")
    assert grown.batches[-1] == "mouse" and grown.genes.tolist() == reference.genes.tolist()


def test_a_new_reference_records_the_releases_of_its_tables():
    integrate(made.cells(), "batch", "cell_type", model="new.sida")
    releases = Reference.load("new.sida").origin["releases"]
    assert set(releases) == {"HGNC", "MGI", "Ensembl orthologues", "Cell Ontology"}
    assert releases["Cell Ontology"] == RELEASE and releases["Ensembl orthologues"] == "105"


def test_the_shipped_tables_stay_small():
    library = gene_tables.FOLDER.parents[1]
    every, export = (
        sum(path.stat().st_size for path in folder.rglob("*.tsv"))
        for folder in (library, library / "export")
    )
    assert 2e6 < every - export < 3e6 and export < 3.2e6
