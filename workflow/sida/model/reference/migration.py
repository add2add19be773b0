"""References of formats 1 and 2 in today's structure. Their labels and coordinates stay."""

from dataclasses import asdict
from typing import Any

import numpy as np

from sida.labels.tree import build_tree
from sida.model.constants import Constants

RENAMED = {
    "labeller/": "classifier/",
    "founding/classifier/": "placer/",
    "/deep": "/detected",
    "territories/centres": "targets/centres",
    "territories/responses": "responses",
}
NEVER = 1e30
"""A prior that no evidence moves."""


def migrated(
    header: dict[str, Any], saved: dict[str, np.ndarray]
) -> tuple[dict[str, Any], dict[str, np.ndarray]]:
    arrays = dict(saved)
    for old, new in RENAMED.items():
        arrays = {name.replace(old, new): array for name, array in arrays.items()}
    centres, types = arrays["targets/centres"], arrays["classifier/type_names"].tolist()
    arrays |= {"targets/states": centres, "targets/state_types": np.arange(len(types))}
    if header["version"] == 1:
        arrays |= {
            "space/detection": 0 * arrays["space/levels"],
            "classifier/support": np.full(len(types), 2.0),  # as if two batches taught each type
            "encoder/from_products": 0 * centres,
            "responses": centres[:, None][:, :0],
            "landmarks/islands": np.zeros((len(types), 3)),
        }
    if "placer/type_names" not in arrays:  # never extended
        arrays |= {name.replace("classifier/", "placer/"): own for name, own in arrays.items()}

    # These releases allowed for no shift of a query, and scaled all products alike for its genes.
    constants = asdict(Constants(drift=0, shift_prior=NEVER, missing_gene_ridge=NEVER))
    origin = header.get("origin", {})
    tree = build_tree({("", name): 1 for name in types}, origin.get("parents"), types)
    origin = origin | {"tree": {"parents": tree.parents, "terms": tree.terms}}
    return header | {"constants": constants, "origin": origin}, arrays
