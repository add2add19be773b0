"""R's .rds and .rda files, without R: matrices, data frames, and lists of objects."""

from pathlib import Path
from typing import Any

import anndata as ad
import pandas as pd

from sida.core.errors import InputError
from sida.core.messages import listed, option
from sida.io.formats import LeaveOut, r_analyses
from sida.io.formats.orientation import GENES_BY_CELLS, orient
from sida.io.formats.r_values import from_matrix, is_matrix, parse

LIST_COLUMN = "object"


def read_r_frame(path: Path, source: str) -> pd.DataFrame:
    objects = parse(path)[0].values()
    frames = [held.rename(columns=str) for held in objects if isinstance(held, pd.DataFrame)]
    frames += [r_analyses.cell_table(held) for held in objects if r_analyses.is_analysis(held)]
    if len(frames) != 1:
        raise InputError(f"{source}: holds {len(frames)} data frames. Save the cells' one alone.")
    return frames[0]


def _usable(held: Any) -> bool:
    return r_analyses.is_analysis(held) or is_matrix(held)


def _stacked(parts: dict[str, ad.AnnData], source: str, leave_out: LeaveOut) -> ad.AnnData:
    """On the genes that they share, with their names in a column."""
    if repeated := [name for name, part in parts.items() if not part.var_names.is_unique]:
        raise InputError(
            f"{source}: gene names repeat in {listed(repeated)}. In R, use make.unique()."
        )
    joined = ad.concat(parts, merge="same")
    joined.obs = pd.concat(
        part.obs.assign(**{LIST_COLUMN: part.obs.get(LIST_COLUMN, name)})
        for name, part in parts.items()
    )
    for name, part in parts.items():
        lost = [*part.var_names.difference(joined.var_names)]
        lost += [
            f"{slot}/{key}"
            for slot in ("obsm", "layers")
            for key in getattr(part, slot)
            if key not in getattr(joined, slot)
        ]
        for item in lost:
            leave_out(item, f"in {name!r}, but not in every object of the list")
    return joined


def read_r(
    path: Path, source: str, slot: str | None, orientation: str, cell_ids: Any, leave_out: LeaveOut
) -> ad.AnnData:
    """`slot` names one of several objects, or a layer or assay. A list of samples is joined."""

    def one(held: Any, layer: str | None) -> ad.AnnData:
        if r_analyses.is_analysis(held):
            return r_analyses.read(held, layer, source, leave_out)
        if layer not in (None, "X"):
            raise InputError(
                f"{source}: holds no matrix named {layer!r}. Leave out {option('layer')}."
            )
        return orient(
            from_matrix(held, source), orientation, source, cell_ids, usual=GENES_BY_CELLS
        )

    objects, is_list = parse(path)
    usable = {name: held for name, held in objects.items() if _usable(held)}
    if slot in usable:
        return one(usable[slot], None)
    if not usable:
        raise InputError(
            f"{source}: holds no matrix, numeric data frame, Seurat object or "
            f"SingleCellExperiment. In R, save the counts and the cell table with saveRDS()."
        )
    if len(usable) == 1:
        return one(next(iter(usable.values())), slot)
    if is_list:
        parts = {name: one(held, slot) for name, held in usable.items()}
        # The same cells twice are two layers, and not two samples.
        if len({tuple(part.obs_names) for part in parts.values()}) == len(parts) or all(
            map(r_analyses.is_analysis, usable.values())
        ):
            return _stacked(parts, source, leave_out)
    raise InputError(f"{source}: holds {listed(usable)}. Name one of them with {option('layer')}.")
