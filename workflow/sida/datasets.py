"""The data that ships with sida. Nothing is downloaded."""

from typing import Literal

import anndata

from sida.commands.project import bundle
from sida.core.errors import InputError

__all__ = ["pancreas"]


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
    folder = bundle() / "resources/demo"
    parts = {name: anndata.read_h5ad(folder / f"baron_{name}.h5ad") for name in names}
    return anndata.concat(parts, label="species")
