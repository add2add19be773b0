"""`Cells.obs` follows its cells, and is no route for a label."""

import numpy as np
import pandas as pd
from scipy import sparse

from sida.core.cells import Cells, Expression

BATCHES, LABELS = np.array(["a", "a", "b", "b"]), np.array(["T", "B", "T", "B"])


def cells_with(**obs):
    frame = pd.DataFrame(obs, index=list("wxyz"))
    values = sparse.csr_matrix(np.eye(4))
    return Cells(Expression(values, np.array(list("pqrs")), BATCHES, obs=frame), LABELS)


def test_only_the_design_is_carried():
    cells = cells_with(batch=BATCHES, condition=list("cdcd"), cell_type=LABELS, leiden=LABELS)
    assert list(cells.obs) == ["batch", "condition"]


def test_obs_follows_its_cells():
    cells = cells_with(batch=BATCHES, condition=list("cdef"))
    for rows in (np.array([1, 3]), LABELS == "B"):
        part = cells.subset(rows).without_labels()
        assert part.obs["condition"].to_dict() == {"x": "d", "z": "f"}
