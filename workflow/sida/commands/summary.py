"""What the commands print of their results."""

from typing import TYPE_CHECKING

from sida.core.messages import counted

if TYPE_CHECKING:
    import pandas as pd

SHOWN_GENES, SHOWN_POPULATIONS = 8, 30


def print_populations(table: "pd.DataFrame", kept_in: str) -> None:
    """A line for each of the largest. `kept_in` says where the whole table is."""
    for row in table.head(SHOWN_POPULATIONS).itertuples():
        parts = {
            "under {}": row.under,
            "nearest to {}": row.nearest_type,
            "{}": row.state,
            "with {}": ", ".join(row.genes.split(", ")[:SHOWN_GENES]),
        }
        said = "".join(f", {form.format(text)}" for form, text in parts.items() if text)
        print(f"{row.population}: {counted(row.cells, 'cell')}{said}.")
    if len(table) > SHOWN_POPULATIONS:
        print(f"All {len(table):,} populations are in {kept_in}.")


def print_changes(table: "pd.DataFrame") -> None:
    """Of the table `since_last_run`, which is empty after a first run."""
    if len(table):
        cells = counted(table["cells"][table["change"] == "label"].sum(), "cell")
        moved = counted((table["change"] == "parent").sum(), "type")
        print(f"Since the last run: another label for {cells}, and another parent for {moved}.")
