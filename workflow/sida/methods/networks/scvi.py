"""scVI (Lopez et al. 2018), through scvi-tools."""

import tempfile
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import anndata as ad
import numpy as np
import pandas as pd
import scvi

from sida.core.cells import Cells
from sida.core.errors import InputError, warn
from sida.core.fit import Result, Run
from sida.methods.networks import training

SMALLEST_MINIBATCH = 8
LOSSES = {"reconstruction": "reconstruction_loss_train", "divergence": "kl_local_train"}


@contextmanager
def trainer_options(run: Run) -> Iterator[dict[str, Any]]:
    """Seed scvi-tools, and yield options for `train` under which it leaves no file behind."""
    with (
        training.seeded(run) as device,
        tempfile.TemporaryDirectory(prefix="sida-scvi-") as folder,
        warnings.catch_warnings(),
    ):
        warnings.filterwarnings("ignore", module="lightning")  # advice on data loader workers
        scvi.settings.seed = run.seed
        yield {
            "accelerator": device.type,
            "devices": 1 if device.index is None else [device.index],
            "default_root_dir": folder,
            "train_size": 1.0,
        }


def minibatch_size(count: int, wanted: int) -> int:
    """The nearest size from `wanted` up whose last minibatch is large enough for batch norm."""
    size = max(wanted, SMALLEST_MINIBATCH)
    while size < count and 0 < count % size < SMALLEST_MINIBATCH:
        size += 1
    return size


def curves(model: Any, names: dict[str, str]) -> dict[str, np.ndarray]:
    return {term: model.history[key].to_numpy(np.float32).ravel() for term, key in names.items()}


def fit(
    cells: Cells,
    options: dict[str, Any],
    *,
    dimensions: int,
    hidden: int,
    layers: int,
    likelihood: str,
    epochs: int,
    full_length_cells: int,
    learning_rate: float,
    minibatch: int,
) -> Any:
    """A trained `scvi.model.SCVI` of the variable genes' counts."""
    if likelihood not in ("zinb", "nb", "poisson"):
        raise InputError(f"The likelihood {likelihood!r} is unknown. Use zinb, nb or poisson.")
    expression = cells.expression
    counts = expression.values[:, expression.variable].astype(np.float32)
    fractional = np.unique(expression.batches[counts.tocoo().row[counts.data % 1 != 0]])
    if len(fractional):
        warn(
            [
                f"scVI models counts, but these batches hold fractions: {', '.join(fractional)}. "
                "They are used unrounded; give raw counts if you have them."
            ]
        )
    obs = pd.DataFrame({"batch": pd.Categorical(expression.batch_codes)})
    if len(factors := expression.factors.columns) > 1:
        names = ["batch", *(f"batch{at}" for at in range(1, len(factors)))]
        obs = expression.factors.set_axis(names, axis=1).reset_index(drop=True)
        obs = obs.apply(lambda values: values.cat.remove_unused_categories())
    data = ad.AnnData(counts, obs.rename(index=str))
    scvi.model.SCVI.setup_anndata(
        data, batch_key="batch", categorical_covariate_keys=[*obs.columns[1:]] or None
    )
    model = scvi.model.SCVI(
        data, n_hidden=hidden, n_latent=dimensions, n_layers=layers, gene_likelihood=likelihood
    )
    length = int(np.clip(round(epochs * full_length_cells / len(cells)), 1, epochs))
    model.train(
        length,
        batch_size=minibatch_size(len(cells), minibatch),
        plan_kwargs={"lr": learning_rate, "n_epochs_kl_warmup": epochs},
        **options,
    )
    return model


def integrate(cells: Cells, run: Run, **settings: Any) -> Result:
    with trainer_options(run) as options:
        model = fit(cells, options, **settings)
        return Result(model.get_latent_representation(), curves(model, LOSSES))
