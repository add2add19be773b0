"""The data that ships with sida. Nothing is downloaded."""

from typing import Literal

import anndata
import pandas as pd

from sida.commands.project import bundle
from sida.core.errors import InputError

__all__ = ["celltypist_labels", "pancreas"]
FOLDER = bundle() / "resources/demo"


def pancreas(species: Literal["human", "mouse", "both"] = "human") -> anndata.AnnData:
    """The [demo data](../resources/demo/README.md): pancreas cells of Baron et al. (2016).

    Parameters
    ----------
    species
        `"human"` gives 1,506 cells of four donors, `"mouse"` 800 of two mice, and `"both"` all.

    Returns
    -------
    AnnData
        UMI counts of 3,000 genes, under their human symbols. `obs` has the donor as `batch`,
        the authors' `cell_type`, and the `species`.

    Examples
    --------
    >>> sida.datasets.pancreas().shape
    (1506, 3000)
    """
    if species not in ("human", "mouse", "both"):
        raise InputError(f"species is {species!r}. Give 'human', 'mouse' or 'both'.")
    names = ["human", "mouse"] if species == "both" else [species]
    parts = {name: anndata.read_h5ad(FOLDER / f"baron_{name}.h5ad") for name in names}
    return anndata.concat(parts, label="species")


def celltypist_labels() -> pd.DataFrame:
    """What CellTypist calls the human cells of `pancreas`, after training on the donor `human1`.

    Returns
    -------
    DataFrame
        Its `predicted_labels`, `majority_voting` and `conf_score` for the other three donors.

    Examples
    --------
    >>> cells = sida.datasets.pancreas().obs.join(sida.datasets.celltypist_labels())
    >>> int(cells["predicted_labels"].count())
    1106
    """
    return pd.read_csv(FOLDER / "celltypist.csv", index_col=0)
