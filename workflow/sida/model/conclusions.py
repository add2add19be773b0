"""What the model says: columns for each cell, and tables. `sida.labels.conclusions` goes on."""

from typing import Any

import numpy as np
import pandas as pd

from sida.core.cells import UNLABELLED, Cells
from sida.core.columns import categorical
from sida.labels.tree import studies_of
from sida.model import populations
from sida.model.atlas import Atlas
from sida.model.hierarchy import POPULATION, UNKNOWN, deepest
from sida.preprocess import log_normalise


def annotations(atlas: Atlas) -> dict[str, Any]:
    calls, types, hierarchy = atlas.calls, atlas.types, atlas.types.hierarchy
    unknown = UNKNOWN if hierarchy.nodes else UNLABELLED
    nameless = (np.array(hierarchy.types) == POPULATION)[calls.types] & (calls.nodes < 0)
    return {
        "harmonised_label": categorical([*types.groups.nodes, UNLABELLED], types.codes),
        "inferred_label": categorical([*hierarchy.nodes, unknown], calls.nodes),
        "inferred_confidence": calls.confidence if hierarchy.nodes else calls.trust,
        "inferred_subtype": categorical([name or unknown for name in hierarchy.types], calls.types),
        "population": populations.by_size(
            np.where(nameless, calls.types, -1),
            atlas.constants.enough_cells,
            "new" if hierarchy.nodes else "cluster",
        ),
        "doubted": calls.trust < 1 - atlas.constants.sure,
        "label_trust": calls.trust,
    }


def _matched(cells: Cells, atlas: Atlas) -> pd.DataFrame:
    """The labels that got their type from expression."""
    groups, codes = atlas.types.groups, atlas.types.codes
    rows = np.flatnonzero(np.append(groups.matched, False)[codes])
    rows = rows[np.unique(codes[rows], return_index=True)[1]]
    found = {"study": studies_of(cells).array[rows], "label": cells.labels[rows]}
    return pd.DataFrame(found | {"type": np.array(groups.nodes)[codes[rows]]}).astype(object)


def _populations(cells: Cells, atlas: Atlas, population: pd.Categorical) -> pd.DataFrame:
    expression, types, constants = cells.expression, atlas.types, atlas.constants
    hierarchy, apart = types.hierarchy, atlas.transform.scorer.model.distances
    named = np.array(hierarchy.types) != POPULATION
    nearest = np.where(named, apart, np.inf).argmin(axis=1)
    under = hierarchy.under(apart, nearest, apart[np.arange(len(apart)), nearest])
    novelty = np.full(len(cells), np.nan, dtype=np.float32)
    novelty[atlas.sketch.rows] = types.novelty / constants.novelty_limit
    table = {
        "population": population,
        "sample": categorical(expression.batch_names.tolist(), expression.batch_codes),
        "nearest_type": categorical(hierarchy.types, nearest[atlas.calls.types]),
        "under": categorical([*hierarchy.nodes, ""], deepest(under)[atlas.calls.types]),
        "novelty": novelty,
    }
    rows = np.sort(atlas.sketch.rows) if len(population.categories) else np.zeros(0, dtype=int)
    every = expression.all_genes
    measured = every.measured._replace(codes=every.measured.codes[rows])
    logged, genes = log_normalise(every.take(rows)), np.asarray(every.genes, dtype=str)
    return populations.describe(
        pd.DataFrame(table), rows, logged, genes, constants, measured=measured
    )


def tables(cells: Cells, atlas: Atlas, notes: dict[str, Any]) -> dict[str, pd.DataFrame]:
    hierarchy, kept = atlas.types.hierarchy, atlas.aligner.kept
    route = {"aligned_by": "types" if hierarchy.nodes else "clusters"}
    found = {
        "route": pd.DataFrame([route | {"fitted_cells": len(atlas.sketch.rows)}]),
        "matched_labels": _matched(cells, atlas),
        "related_types": atlas.types.related,
        "populations": _populations(cells, atlas, notes["population"]),
    }
    if kept:
        names = np.array(hierarchy.types, dtype=object)
        found["condition_kept"] = pd.DataFrame({"type": names, "kept": kept.shares})
    return found
