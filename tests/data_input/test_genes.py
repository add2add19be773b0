"""Genes are matched across data sets by what they are, and every loss is accounted for."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import sparse

from data_input import made
from data_input.made import entered, load, rows_for, tiny
from sida.core.errors import InputError
from sida.core.findings import Findings
from sida.harmonise.genes import Genes, take_genes
from sida.harmonise.shared_genes import share_genes
from sida.harmonise.single import cells_from

IDS = ["ENSG00000000001", "ENSG00000000002", "ENSG00000000003"]


def by_gene(collection):
    return collection.to_df().to_dict("list")


def with_column(adata, name, values):
    adata.var[name] = values
    return adata


def test_repeated_symbols_are_summed_whatever_their_order():
    one, two = tiny([[1, 2, 4]], ["A", "B", "A"]), tiny([[10, 20, 40]], ["A", "A", "B"])
    collection, findings = load(*rows_for(one=one, two=two))
    assert by_gene(collection) == {"A": [5, 30], "B": [2, 40]}
    assert entered(findings, "gene", "merged") == {"A": "A"}


def test_ids_decide_when_a_made_unique_suffix_would_mislead():
    one = with_column(tiny([[1, 2, 4]], ["A", "A-1", "B"]), "gene_ids", IDS)
    two = with_column(tiny([[20, 10, 40]], ["A", "A-1", "B"]), "id", [IDS[1], IDS[0], IDS[2]])
    collection, _ = load(*rows_for(one=one, two=two))
    assert by_gene(collection) == {"A": [1, 10], "A-1": [2, 20], "B": [4, 40]}
    assert collection.var["gene_id"].tolist() == IDS


def test_versioned_ids_meet_symbols_through_a_column():
    one = tiny([[1, 2, 4]], [f"{stable}.7" for stable in IDS])
    one.var["my names"] = ["A", "AL1.1", "AL1.2"]
    first, second = rows_for(one=one, two=tiny([[40, 20, 10]], ["AL1.2", "AL1.1", "A"]))
    with pytest.raises(InputError, match=r"(?s)(?=.*'ENSG00000000001')(?=.*'AL1.1').*gene_column"):
        load(first, second)
    collection, _ = load(first | {"gene_column": "my names"}, second)
    assert by_gene(collection) == {"A": [1, 10], "AL1.1": [2, 20], "AL1.2": [4, 40]}


def test_one_file_keeps_both_names_of_each_gene():
    adata = with_column(tiny([[1, 2, 4]], IDS), "feature_name", ["A", "B", "B"])
    cells, _ = cells_from(adata, batch_key=None, label_key=None, source="in")
    assert cells.expression.genes.tolist() == ["A", f"B_{IDS[1]}", f"B_{IDS[2]}"]
    assert cells.expression.gene_ids.tolist() == IDS


def test_genes_that_became_dates_are_listed_and_not_guessed():
    path = made.put("in.csv", "gene,c1\n1-Mar,1\n1-Mar,2\n2-Sep,3\nA,4\nB,5\n")
    collection, findings = load({"dataset": "a", "path": path})
    assert by_gene(collection) == {"A": [4], "B": [5]}
    assert set(entered(findings, "gene", "dropped")) == {"1-Mar", "2-Sep"}
    assert "3 gene names became dates" in findings.warnings[0]


def test_alias_table_never_renames_a_current_symbol():
    rows = rows_for(a=tiny([[1, 2, 3, 4]], ["MCM2", "MCM7", "CCNL1", "OLD"]))
    table = "original,gene\nMCM2,MCM7\nCCNL1,MCM2\nOLD,NEW\n"
    collection, findings = load(*rows, orthologues=table)
    assert by_gene(collection) == {"CCNL1": [3], "MCM2": [1], "MCM7": [2], "NEW": [4]}
    assert entered(findings, "gene", "renamed") == {"OLD": "NEW"}
    assert set(entered(findings, "gene", "kept")) == {"MCM2", "CCNL1"}


def test_mouse_needs_orthologues_or_capitals():
    human, mouse = rows_for(
        human=tiny([[1, 2, 3]], ["CD3E", "GCG", "TP53"]),
        mouse=tiny([[10, 20, 30]], ["Cd3e", "Gcg", "Trp53"]),
    )
    with pytest.raises(InputError, match="column `orthologues`"):
        load(human, mouse)
    table = "original,gene\nCd3e,CD3E\nTrp53,TP53\nGcg,GCG\nGcg,GCG2\n"
    assert by_gene(load(human, mouse, orthologues=table)[0]) == {"CD3E": [1, 10], "TP53": [3, 30]}
    collection, _ = load(human, mouse | {"gene_case": "upper"})
    assert by_gene(collection) == {"CD3E": [1, 10], "GCG": [2, 20]}


def test_filtered_data_set_is_charged_for_the_genes_it_costs():
    rows = rows_for(a=made.cells(), b=made.cells(), cut=made.cells()[:, :6].copy())
    collection, findings = load(*rows)
    assert collection.n_vars == 6
    assert "Only 6 genes are shared with 'cut'" in findings.warnings[0]
    assert not entered(findings, "gene", "dropped")
    with pytest.raises(InputError, match=r"share 6 genes, and min_genes is 7\. cut costs 34"):
        load(*rows, min_genes=7)


@given(st.lists(st.lists(st.sampled_from("ABCDEF"), min_size=1), min_size=1, max_size=4))
def test_each_gene_is_kept_with_all_its_counts(lists):
    findings = Findings()
    named = {str(at): Genes(names, [""] * len(names)) for at, names in enumerate(lists)}
    shared = share_genes(named, 0, findings)
    everywhere = set.intersection(*map(set, lists))
    assert shared.in_all()[0] == sorted(everywhere, key=lists[0].index if len(lists) == 1 else None)
    assert sorted(shared.wanted) == sorted(set().union(*lists))
    for name, genes in named.items():
        ones = sparse.csr_matrix(np.ones((1, len(genes.symbols))))
        taken = take_genes(ones, shared.keys[name], shared.wanted)
        assert taken.toarray()[0].tolist() == [genes.symbols.count(key) for key in shared.wanted]
        assert shared.measured[name].tolist() == [key in genes.symbols for key in shared.wanted]
