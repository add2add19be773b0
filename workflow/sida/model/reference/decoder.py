"""From the embedding back to genes, as one batch would have measured them."""

from dataclasses import dataclass
from typing import Annotated

import numpy as np

from sida.core.errors import InputError
from sida.core.messages import choices


@dataclass(frozen=True, eq=False)
class Decoder:
    """One linear map for all batches, and each batch's departure from it."""

    batch_names: Annotated[np.ndarray, "batches"]
    weights: Annotated[np.ndarray, "dimensions measured"]
    offsets: Annotated[np.ndarray, "batches measured"]
    departures: Annotated[np.ndarray, "batches dimensions axes"]
    """Held on the encoder's axes, so that a batch costs little room."""

    def position(self, batch: str) -> int:
        names = self.batch_names.tolist()
        if str(batch) not in names:
            raise InputError(f"The reference has no batch {batch!r}. {choices(str(batch), names)}")
        return names.index(str(batch))

    def decode(
        self, embedding: np.ndarray, batch: str, axes: np.ndarray, columns: np.ndarray | slice
    ) -> np.ndarray:
        """`axes` has a row for each measured gene."""
        at = self.position(batch)
        weights = self.weights[:, columns] + self.departures[at] @ axes[columns].T
        logged = np.asarray(embedding, dtype=np.float32) @ weights
        logged += self.offsets[at, columns]
        return np.maximum(logged, 0, out=logged)
