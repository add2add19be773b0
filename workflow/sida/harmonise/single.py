"""One AnnData as the cells that a method is given."""

from collections.abc import Sequence

from anndata import AnnData

from sida.core.cells import Cells
from sida.core.findings import Findings
from sida.core.ledger import Ledger
from sida.harmonise.dataset import check_scopes, examine
from sida.harmonise.join import join, reconcile
from sida.io.sheet import Dataset, Location
from sida.labels.table import GivenTable, read_label_table


def cells_from(
    adata: AnnData,
    *,
    batch_key: str | Sequence[str] | None,
    source: str,
    layer: str | None = None,
    values: str = "auto",
    label_table: GivenTable | None = None,
    gene_column: str | None = None,
    baseline: str | None = None,
    tissue: str | None = None,
    findings: Findings | None = None,
    design: bool = True,
    **keys: str | Sequence[str] | None,
) -> tuple[Cells, Ledger]:
    """Every cell, in input order, or one error that lists every problem.

    `keys` are `label_key`, `condition_key`, `sample_key`, `study_key` and `covariate_key`.
    Without `batch_key` the cells are one batch, as a query is. Without `design`, the ids
    and the make-up of the batches are not checked. Pass `findings` to see warnings.
    """
    findings = Findings() if findings is None else findings
    columns: dict = {key.replace("_key", "_column"): name for key, name in keys.items()}
    dataset = Dataset(
        source,
        Location(source),
        slot=layer,
        values=values,
        batch_column=[batch_key] if isinstance(batch_key, str) else batch_key,
        gene_column=gene_column,
        **columns,
    )
    table = read_label_table(label_table, findings)
    design = design and bool(batch_key)
    parts = [examine(adata, dataset, table, findings, unique=design)]
    check_scopes(table, [], parts, findings)
    shared = reconcile(parts, table, 1, findings, design, baseline)
    findings.raise_errors()
    assert shared is not None
    joined = join(parts, shared, table, findings, parts[0].barcodes, baseline, tissue)
    return Cells.from_anndata(joined), findings.ledger
