"""The steps of sida_plus, in order."""

import warnings
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from threadpoolctl import threadpool_limits

from sida.core.cells import UNLABELLED, Cells
from sida.core.errors import InputWarning
from sida.core.fit import Result, Run
from sida.core.messages import listed
from sida.model import alignment, vocabulary
from sida.model.axes import consensus_axes
from sida.model.beliefs import Beliefs, believe_labels, skill, weigh
from sida.model.features import profiles
from sida.model.reference import Reference
from sida.model.reference.build import Training, build_reference
from sida.model.training import held_out_scores

LEAST_SKILL = 0.1
"""Labels are set aside if expression predicts them no better than this (Cohen's kappa)."""
DOUBT_BELOW = 0.5
OWN_LABEL_SHARE = 0.5
"""How much a cell's own label, as against its expression, decides its type coordinates."""
HARMONY_THETA = 2.0


@dataclass(frozen=True, kw_only=True)
class Fit(Result):
    """The result of sida_plus, with the reference that maps new cells."""

    training: Training

    @cached_property
    def reference(self) -> Reference:
        """Built on first use, as its calibration costs more than the integration."""
        return build_reference(self.training, self.embedding, self.annotations["doubted"])


def _vocabulary(cells: Cells, points: np.ndarray, infer: bool) -> vocabulary.Vocabulary:
    labelled = cells.label_codes >= 0
    codes, points = cells.label_codes[labelled], points[labelled]
    batch_codes = np.unique(cells.expression.batch_codes[labelled], return_inverse=True)[1]
    parts = vocabulary.declared_parts(cells.types, cells.parents)
    if infer:
        members = np.eye(len(cells.types), dtype=np.float32)[codes]
        points -= alignment.batch_shifts(points, batch_codes, members)[batch_codes]
        inferred = vocabulary.inferred_parts(points, codes, batch_codes)
        inferred[np.isin(cells.types, [*cells.parents, *cells.parents.values()])] = False
        for coarse in np.flatnonzero(inferred.any(axis=1)):
            _warn(
                f"takes the label {str(cells.types[coarse])!r} to stand for any of "
                f"{listed(cells.types[inferred[coarse]], 10)}. If that is wrong, give the parents "
                "in a label table, or set infer_depth to false."
            )
        parts |= inferred
    return vocabulary.resolve(cells.types, parts, vocabulary.usage(codes, batch_codes))


def _warn(message: str) -> None:
    warnings.warn(f"sida_plus {message}", InputWarning, stacklevel=2)


def _annotations(cells: Cells, trust: np.ndarray, likeliest: np.ndarray) -> dict[str, np.ndarray]:
    trust = np.where(cells.label_codes >= 0, trust, np.nan).astype(np.float32)
    doubted = trust < DOUBT_BELOW
    likelier = np.where(doubted, likeliest, UNLABELLED)
    return {"doubted": doubted, "likelier_label": likelier, "label_trust": trust}


def _without_labels(cells: Cells, points: np.ndarray, training: Training, run: Run) -> Fit:
    from sida.core.harmony import run_harmony

    if len(cells.types) > 1:
        _warn(
            "cannot predict the labels from expression, and aligns the batches without them. "
            "Check that the label column belongs to these cells."
        )
    embedding = run_harmony(points, cells.expression.batch_codes, run, HARMONY_THETA)
    unjudged = _annotations(cells, np.full(len(cells), np.nan), np.full(len(cells), UNLABELLED))
    return Fit(embedding, annotations=unjudged, training=training)


def _with_type_coordinates(
    points: np.ndarray, misfits: np.ndarray, beliefs: Beliefs, separation: float
) -> np.ndarray:
    """One more axis for each type, which moves types apart and leaves their insides as they are."""
    blend = OWN_LABEL_SHARE * beliefs.posterior + (1 - OWN_LABEL_SHARE) * beliefs.predicted
    return np.hstack([points, separation * float(np.sqrt(misfits.mean())) * blend])


# Its matrix operations are small and many: threads within one gain little, and on a busy machine
# spend ten times the work waiting for each other. Whole folds run side by side instead.
@threadpool_limits.wrap(1)
def integrate(
    cells: Cells,
    run: Run,
    *,
    dimensions: int,
    separation: float,
    sharpening: float,
    states: bool,
    spreads: bool,
    doubt: bool,
    infer_depth: bool,
) -> Fit:
    settings = {key: value for key, value in locals().items() if key not in ("cells", "run")}
    origin = {"seed": run.seed, "settings": settings, "parents": dict(cells.parents)}
    logged, batch_codes = cells.expression.logged_variable, cells.expression.batch_codes
    axes = consensus_axes(logged, batch_codes, dimensions, run.seed)
    points = logged @ axes
    points -= points.mean(axis=0, dtype=np.float64)
    if not len(cells.types):
        training = Training(
            cells.expression, axes, cells.types, cells.label_codes, run.seed, origin
        )
        return _without_labels(cells, points, training, run)

    words = _vocabulary(cells, points, infer_depth)
    types = words.type_codes(cells.label_codes)
    training = Training(cells.expression, axes, words.types, types, run.seed, origin)
    scores = held_out_scores(
        lambda rows: profiles(logged[rows]), types, batch_codes, run.seed, run.threads
    )
    if skill(scores, types) < LEAST_SKILL:
        return _without_labels(cells, points, training, run)

    beliefs = weigh(scores, cells.label_codes, words.allowed, batch_codes, run.seed)
    if not doubt:
        beliefs = believe_labels(beliefs, cells.label_codes, words.allowed)
    members = beliefs.posterior
    misfits = alignment.misfits(points, batch_codes, members)
    embedding = alignment.align(
        _with_type_coordinates(points, misfits, beliefs, separation),
        batch_codes,
        members,
        alignment.say(misfits, types, members),
        axes=points.shape[1],
        states=states,
        sharpening=sharpening,
        spreads=spreads,
        seed=run.seed,
    )
    trust = (members * words.allowed[cells.label_codes]).sum(axis=1)
    annotations = _annotations(cells, trust, words.types[members.argmax(axis=1)])
    return Fit(embedding, annotations=annotations, training=training)
