"""Leave-one-batch-out mapping for a method whose model can be applied to new cells."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from sida.core.cells import Cells
from sida.core.fit import Run
from sida.mapping.folds import Fold
from sida.mapping.scores import Prediction
from sida.methods.runner import fit_reference
from sida.model.reference import Reference


@dataclass
class FoldModels:
    """Trains a method on a fold's reference, and keeps the latest model for the fold's targets."""

    method: str
    run: Run
    settings: Mapping[str, Any]
    _latest: dict[str, tuple[Reference, np.ndarray]] = field(default_factory=dict)

    def _trained(self, fold: Fold) -> tuple[Reference, np.ndarray]:
        if fold.key not in self._latest:
            result = fit_reference(self.method, fold.reference, self.run, self.settings)
            self._latest = {fold.key: (result.reference, result.embedding)}
        return self._latest[fold.key]

    def predict(self, cells: Cells, fold: Fold) -> Prediction:
        """The likeliest type of each query cell; `unknown` is not an answer here."""
        expression = cells.expression
        mapped = self._trained(fold)[0].map_values(expression.values[fold.rows], expression.genes)
        return Prediction(fold, "", mapped.table["best_label"].to_numpy(dtype=str))

    def corrected(
        self, fold: Fold, target: str
    ) -> tuple[Callable[[np.ndarray], np.ndarray], np.ndarray]:
        """The reference as `target` would measure it, and which columns its genes are."""
        reference, embedding = self._trained(fold)
        columns = pd.Index(fold.reference.expression.genes).get_indexer(reference.genes)
        return partial(reference.corrected, embedding, target), columns
