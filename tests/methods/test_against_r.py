"""Agreement with the R packages, on values that the scripts in `reference/` made with them."""

from pathlib import Path

import numpy as np
import pandas as pd

from sida.benchmark.mapping.anchors import anchor_weights, find_anchors
from sida.methods.limma import batch_offsets


def reference(name):
    return pd.read_csv(Path(__file__).parent / "reference" / f"{name}.tsv", sep="\t")


def points(batch):
    return reference("anchor_points").set_index("batch").loc[batch].to_numpy()


def test_anchors_and_their_scores_are_seurats():
    ours = find_anchors(points("source"), points("target"), k_anchor=3, k_score=10)
    found = np.column_stack([ours.source, ours.target, ours.scores])
    expected = reference("anchor_pairs").sort_values(["source", "target"])
    np.testing.assert_allclose(found[np.lexsort((ours.target, ours.source))], expected, atol=1e-7)


def test_weights_are_seurats_on_the_same_anchors():
    anchors, entries = reference("anchor_pairs"), reference("anchor_weights")
    assert anchors["source"].duplicated().any()  # where 15 anchors and 15 anchor cells differ
    expected = np.zeros((len(points("source")), len(anchors)))
    expected[entries["source"], entries["anchor"]] = entries["weight"]
    ours = anchor_weights(
        points("source"), anchors["source"].to_numpy(), anchors["score"].to_numpy(), 15
    )
    np.testing.assert_allclose(ours.toarray(), expected, atol=1e-7)


def test_limma_is_remove_batch_effect():
    table = reference("limma")
    given, codes = table.filter(like="given").to_numpy(), table["batch"].to_numpy()
    groups, offsets = batch_offsets(given, pd.DataFrame({"batch": codes.astype(str)}))
    ours = given - offsets[groups]
    np.testing.assert_allclose(ours, table.filter(like="corrected"), atol=1e-7)
