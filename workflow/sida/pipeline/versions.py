"""The versions of the packages in this process's env."""

import platform
import subprocess
from contextlib import suppress
from importlib import metadata

from sida.version import VERSION

PACKAGES = (
    *(
        "anndata",
        "dask",
        "harmonypy",
        "numpy",
        "opentsne",
        "pandas",
        "pydeseq2",
        "pynndescent",
        "scanpy",
    ),
    *("scikit-learn", "scipy", "scvi-tools", "torch", "umap-learn", "xgboost", "xgboost-cpu"),
)


def versions(r_package: str | None = None) -> dict[str, str]:
    found = {"sida": VERSION, "python": platform.python_version()}
    for name in PACKAGES:
        with suppress(metadata.PackageNotFoundError):
            found[name] = metadata.version(name)
    if r_package:
        asked = f"cat(format(getRversion()), format(packageVersion('{r_package}')))"
        found["R"], found[r_package] = subprocess.check_output(
            ["Rscript", "-e", asked], text=True
        ).split()[-2:]
    return found
