"""What a collection's results were made from."""

import json
import platform
from collections.abc import Mapping
from importlib import metadata
from pathlib import Path
from typing import Any

import yaml

from sida.pipeline.sources import checksums
from sida.version import VERSION

PACKAGES = (
    *("anndata", "harmonypy", "numpy", "opentsne", "pandas", "pydeseq2", "pynndescent", "scanpy"),
    *("scikit-learn", "scipy", "scvi-tools", "torch", "umap-learn", "xgboost", "xgboost-cpu"),
)


def provenance(study: Mapping[str, Any], joined: str, envs: Mapping[str, str]) -> dict[str, Any]:
    """`joined` is the file of checksums that were taken as the data sets were read.

    `versions` are those that ran this step; `conda_envs` are what `--use-conda` installs.
    """
    others = [query["path"] for query in study["queries"].values()]
    others += filter(None, [study["classification"]["gene_sets"]])
    # Reversed, so that of two copies the one that is first on the path is kept.
    installed = {
        package.name.lower(): package.version for package in [*metadata.distributions()][::-1]
    }
    versions = {name: installed[name] for name in PACKAGES if name in installed}
    return {
        "config": study,
        "versions": {"sida": VERSION, "python": platform.python_version(), **versions},
        "conda_envs": {name: yaml.safe_load(text)["dependencies"] for name, text in envs.items()},
        "input_sha256": json.loads(Path(joined).read_text(encoding="utf-8"))
        | checksums(others, Path(study["cache"])),
    }
