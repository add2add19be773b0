"""scANVI (Xu et al. 2021), through scvi-tools: one scVI fit, then a shorter one with labels."""

from typing import Any

import pandas as pd
from scvi.model import SCANVI

from sida.core.cells import Cells
from sida.core.fit import Result, Run
from sida.methods.networks import scvi, training

LOSSES = {
    "reconstruction_with_labels": "reconstruction_loss_train",
    "label": "train_classification_loss",
}


def integrate(
    cells: Cells, run: Run, *, label_epochs: int, cells_per_label: int, **settings: Any
) -> Result:
    training.require_labels(cells, "scanvi")
    with scvi.trainer_options(run) as options:
        pretrained = scvi.fit(cells, options, **settings)
        pretrained.adata.obs["label"] = pd.Categorical(cells.label_codes.astype(str))
        model = SCANVI.from_scvi_model(pretrained, unlabeled_category="-1", labels_key="label")
        model.train(
            label_epochs,
            n_samples_per_label=cells_per_label,
            batch_size=scvi.minibatch_size(len(cells), settings["minibatch"]),
            plan_kwargs={"lr": settings["learning_rate"]},
            **options,
        )
        losses = scvi.curves(pretrained, scvi.LOSSES) | scvi.curves(model, LOSSES)
        return Result(model.get_latent_representation(), losses)
