"""What `sida.compare` returns."""

from dataclasses import dataclass
from pathlib import Path

import pandas as pd
from anndata import AnnData

from sida.core.comparisons import FDR
from sida.core.files import together
from sida.core.messages import counted
from sida.io.h5ad import write_h5ad
from sida.io.tables import write_tsv


@dataclass(frozen=True, eq=False, repr=False)
class Changes:
    """What a condition changed, as [tables](conditions.md#what-changed)."""

    responses: pd.DataFrame
    """A row for each type and comparison, the strongest first; or why it was not tested."""
    genes: pd.DataFrame
    """Each type's genes, with their fold changes and p values."""
    gene_sets: pd.DataFrame
    """The sets that are enriched among each type's raised and lowered genes."""
    abundance: pd.DataFrame
    """The test of each type's share of the cells."""
    abundance_by_sample: pd.DataFrame
    """Each type's share of each sample."""
    states: pd.DataFrame
    """The states within types that became commoner or rarer."""
    cells: pd.DataFrame
    """For each comparison, every cell's change and state. Empty without an embedding."""
    pseudobulk: AnnData
    """Counts summed by sample and type."""

    @property
    def tables(self) -> dict[str, pd.DataFrame]:
        """By the names of their files."""
        alike = ("responses", "gene_sets", "abundance", "abundance_by_sample", "states")
        others = {"differential_expression": self.genes, "cell_states": self.cells.reset_index()}
        return {name: getattr(self, name) for name in alike} | others

    def write(self, folder: str | Path) -> None:
        """Save `pseudobulk.h5ad` and `tables/<name>.tsv` in this folder."""
        with together():
            write_h5ad(self.pseudobulk, Path(folder, "pseudobulk.h5ad"))
            for name, table in self.tables.items():
                write_tsv(table, Path(folder, "tables", f"{name}.tsv"))

    def __repr__(self) -> str:
        keys, lines = ["condition", "cell_type"], []
        table = self.responses.set_index(keys)[["strength", "genes_up", "genes_down"]]
        table["ambient"] = self.genes.groupby(keys)["ambient"].sum().astype("Int64")
        changed = self.abundance[self.abundance["adjusted_p_value"] < FDR]
        table["abundance"] = changed.set_index(keys)["log2_fold_change"]
        table["states"] = self.states.groupby(keys).size().astype("Int64")
        for what, own in (("Genes", self.responses), ("Abundance", self.abundance)):
            for reason, rows in own[own["reason"] != ""].groupby("reason", sort=False):
                lines.append(f"{what} not tested in {counted(len(rows), 'row')}, as {reason}.")
        if self.cells.empty:
            lines.append("States not tested, as there is no embedding. Integrate first.")
        shown = table.round(2).astype(object).where(table.notna(), ".").to_string()
        return "\n".join([f"Changes at a false discovery rate of {FDR}", shown, *lines])
