"""Renaming genes from a table of orthologues or of old symbols."""

from collections import defaultdict
from dataclasses import dataclass, field
from pathlib import Path

from sida.core.findings import Findings
from sida.harmonise.genes import Genes
from sida.io.spreadsheet import read_rows

SCHEMA = {
    "required": ["original", "gene"],
    "properties": {"original": {}, "gene": {}, "dataset": {}},
}


@dataclass
class Orthologues:
    targets: dict[tuple[str, str], set[str]] = field(default_factory=lambda: defaultdict(set))
    """The new names of each (data set or "", symbol or id)."""

    def apply(self, genes: Genes, dataset: str, findings: Findings) -> Genes:
        """Rename what the table names without doubt. A symbol that is still current stays."""
        current = set().union(*self.targets.values())
        present = set(genes.symbols)
        symbols, ids = list(genes.symbols), list(genes.ids)
        for at, (symbol, stable) in enumerate(zip(genes.symbols, genes.ids, strict=True)):
            keys = [(scope, name) for scope in (dataset, "") for name in (stable, symbol)]
            key = next((key for key in keys if key in self.targets), None)
            if key is None or self.targets[key] == {symbol}:
                continue
            target, *more = sorted(self.targets[key])
            if more:
                reason = f"the table gives it {len(more) + 1} names"
            elif not key[0] and symbol in current:
                reason = f"not renamed to {target}: the table uses it as a current name"
            elif not key[0] and target in present:
                reason = f"not renamed to {target}: the data set has that gene too"
            else:
                symbols[at] = target
                findings.ledger.add(dataset, "gene", "renamed", symbol, target, reason="gene table")
                continue
            findings.ledger.add(dataset, "gene", "kept", symbol, symbol, reason=reason)
        # Another species' ids match nothing, so a data set that was mostly renamed loses them.
        renamed = sum(old != new for old, new in zip(genes.symbols, symbols, strict=True))
        return Genes(symbols, [""] * len(ids) if renamed > len(symbols) / 10 else ids)


def read_orthologues(path: Path | None, findings: Findings) -> Orthologues:
    table = Orthologues()
    if path is not None:
        with findings.collecting():
            rows, problems = read_rows(Path(path), SCHEMA)
            findings.errors += problems
            for row in rows:
                key = row.fields.get("dataset", ""), row.fields["original"]
                table.targets[key].add(row.fields["gene"])
    return table
