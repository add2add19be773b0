"""The atlas's types, from the work files."""

import numpy as np
import pandas as pd

from sida.core.cells import UNLABELLED
from sida.core.columns import as_text
from sida.labels.tree import studies_of, tree_of
from sida.pipeline import store
from sida.report.types import Types


def load_types(cells: str, fit: str) -> tuple[pd.DataFrame, Types]:
    """With the cells' `obs`. Without a `fit`, the labels' meanings alone give the types."""
    obs = store.load_obs(cells)
    if "study" not in obs and obs["dataset"].nunique() > 1:
        obs["study"] = obs["dataset"]
    studies = obs["study" if "study" in obs else "batch"]
    if fit:
        (result,) = store.load_results(fit, "embedding")
        return obs, Types.of(studies, obs["original_label"], result.annotations, result.tables)
    tree = tree_of(whole := store.load_cells(cells))
    uses = zip(studies_of(whole), whole.labels, strict=True)
    meant = as_text(np.array([tree.nodes.get(use, UNLABELLED) for use in uses]))
    own = {"study": studies.array, "label": obs["original_label"].array, "doubted": False}
    return obs, Types(pd.DataFrame(own | {"meant": meant, "type": meant}), tree.parents)
