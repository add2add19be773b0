"""The PyTorch methods on a GPU, beside the CPU. Skipped where there is none."""

import numpy as np
import pytest
import torch

from methods.cases import blocks_of_cells, transfer
from sida.core.fit import Run
from sida.methods import catalogue, runner

pytestmark = pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a GPU")
NETWORKS = [name for name, entry in catalogue.methods().items() if entry.gpu and not entry.needs]
SHORT = {"steps": 500, "epochs": 30, "fit_steps": 300, "align_steps": 300}


@pytest.mark.parametrize("name", NETWORKS)
def test_a_gpu_learns_what_the_cpu_does_and_repeats_itself(name):
    cells = blocks_of_cells([[100] * 3] * 3, batch_effect=0.3, genes=300)
    settings = {key: SHORT[key] for key in SHORT.keys() & catalogue.method(name).settings.keys()}
    if name == "sida":
        settings["steps"] = 2500  # before that, its score still swings from run to run
    on_cpu, first, second = (
        runner.run_method(name, cells, Run(device=device), settings).embedding
        for device in ("cpu", "cuda", "cuda")
    )
    assert transfer(first, cells).mean() == pytest.approx(transfer(on_cpu, cells).mean(), abs=0.05)
    np.testing.assert_allclose(first, second, atol=1e-4)
