"""One AnnData as the cells that a method is given."""

from collections.abc import Sequence
from pathlib import Path

from anndata import AnnData

from sida.core.cells import Cells
from sida.core.findings import Findings
from sida.core.ledger import Ledger
from sida.harmonise.dataset import examine
from sida.harmonise.join import join, reconcile
from sida.io.sheet import Dataset, Location
from sida.labels.table import read_label_table


def cells_from(
    adata: AnnData,
    *,
    batch_key: str | Sequence[str] | None,
    label_key: str | None,
    source: str,
    layer: str | None = None,
    values: str = "auto",
    labels: Path | None = None,
    gene_column: str | None = None,
    condition_key: str | None = None,
    findings: Findings | None = None,
    design: bool = True,
) -> tuple[Cells, Ledger]:
    """Every cell, in input order, or one error that lists every problem.

    Without `batch_key` the cells are one batch, as a query is. Without `design`, the ids
    and the make-up of the batches are not checked. Pass `findings` to see warnings.
    """
    findings = Findings() if findings is None else findings
    dataset = Dataset(
        source,
        Location(source),
        slot=layer,
        values=values,
        batch_column=[batch_key] if isinstance(batch_key, str) else batch_key,
        label_column=label_key,
        condition_column=condition_key,
        gene_column=gene_column,
    )
    table = read_label_table(labels, findings)
    if any(scope for scope, _ in table.types):
        findings.warnings.append(
            f"{labels}: rows with a dataset apply only in a collection. Empty that column."
        )
    parts = [examine(adata, dataset, table, findings, unique=design and bool(batch_key))]
    shared = reconcile(parts, table, 1, findings, design=design and bool(batch_key))
    findings.raise_errors()
    assert shared is not None
    joined = join(parts, shared, table, findings, adata.obs_names)
    return Cells.from_anndata(joined), findings.ledger
