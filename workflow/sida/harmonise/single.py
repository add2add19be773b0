"""One AnnData as the cells that a method is given."""

from pathlib import Path

import numpy as np
import pandas as pd
from anndata import AnnData

from sida.core.cells import UNLABELLED, Cells, Expression
from sida.core.columns import strings
from sida.core.findings import Findings
from sida.core.ledger import Ledger
from sida.harmonise.design import check_design
from sida.harmonise.genes import Genes, distinct_symbols, take_genes
from sida.harmonise.study import examine, flag_empty_cells
from sida.io.sheet import Dataset, Location
from sida.labels.table import read_label_table


def cells_from(
    adata: AnnData,
    *,
    batch_key: str | None,
    label_key: str | None,
    source: str,
    layer: str | None = None,
    kind: str = "auto",
    labels: Path | None = None,
    gene_column: str | None = None,
    condition_key: str | None = None,
    findings: Findings | None = None,
) -> tuple[Cells, Ledger]:
    """Every cell, in input order, or one error that lists every problem.

    Without `batch_key` the cells are one batch, as a query is. Pass `findings` to see warnings.
    """
    findings = Findings() if findings is None else findings
    dataset = Dataset(
        source,
        Location(source),
        slot=layer,
        values=kind,
        batch_column=batch_key,
        label_column=label_key,
        condition_column=condition_key,
        gene_column=gene_column,
    )
    table = read_label_table(labels, findings)
    if any(scope for scope, _ in table.types):
        findings.warnings.append(
            f"{labels}: rows with a dataset apply only in a collection. Empty that column."
        )
    study = examine(adata, dataset, table, findings)
    if batch_key and study.batches is not None and study.types is not None:
        check_design(study.batches, study.types, findings, study.conditions)
    findings.raise_errors()
    assert study.genes and study.values is not None
    assert study.batches is not None and study.types is not None

    keys = study.genes.keys(by_id=study.genes.has_ids)
    first: dict[str, int] = {}
    for at, key in enumerate(keys):
        if key:
            first.setdefault(key, at)
    values = take_genes(study.values, keys, list(first), source, findings)
    genes = Genes(
        [study.genes.symbols[at] for at in first.values()],
        [study.genes.ids[at] for at in first.values()],
    )
    expression = Expression(
        values,
        np.array(distinct_symbols(genes, source, findings), dtype=str),
        strings(study.batches),
        np.array(genes.ids, dtype=str) if any(genes.ids) else None,
        pd.DataFrame({"batch": study.batches}, study.barcodes).assign(
            **({} if study.conditions is None else {"condition": study.conditions})
        ),
    )
    types = np.where(flag_empty_cells(values, study, findings), UNLABELLED, strings(study.types))
    return Cells(expression, types, table.parents), findings.ledger
