"""A made-up atlas: three studies that name 22 types differently, and mislabel some cells."""

import anndata as ad
import numpy as np
import pandas as pd
from scipy import sparse

AWKWARD = "<b>T</b> </script><img src=x onerror=document.title=1> $x^$"
PLAIN = "Neutrophil Macrophage Erythrocyte Platelet Fibroblast Pericyte Adipocyte Hepatocyte"
PLAIN += " Keratinocyte Melanocyte"
NAMES = [
    ("B", "CD19+ B", "B lymphocyte"),
    ("NK", "Natural killer", "NK cells"),
    ("CD4 Naive T", "Naive CD4 T", "cd4naive"),
    ("CD4 Memory T", "Memory CD4 T", "cd4mem"),
    ("CD8 T", "CD8+ T cells", "T CD8"),
    ("Treg", "Regulatory T", "Tregs"),
    ("CD14 Mono", "Classical monocyte", "CD14+ Mono"),
    ("CD16 Mono", "FCGR3A+ Mono", "Non-classical monocyte"),
    ("pDC", "Plasmacytoid DC", "pDCs"),
    ("Plasma", "Plasma cell", "Plasma cells"),
    ("Mast", "Mast cell", "mast_cells"),
    *((name, f"{name}s", f"{name.lower()} cells") for name in PLAIN.split()),
    (AWKWARD,) * 3,
]


def three_studies(each=40, wrong=0.12):
    """Type n has the markers `M<n>a` to `M<n>d`. The last study did not measure `M0a`."""
    rng, count = np.random.default_rng(0), len(NAMES)
    study, kind = np.indices((3, count, each)).reshape(3, -1)[:2]
    batch = 3 * study + rng.integers(3, size=len(kind))
    genes = [f"M{n}{letter}" for n in range(count) for letter in "abcd"]
    marked = np.where(np.repeat(np.eye(count), 4, axis=1), 25, 0.05)[kind]
    plain = np.exp(rng.normal(0.5, 0.3, (9, 120)))[batch]
    values = rng.poisson(np.hstack([marked, plain])).astype(np.float32)
    values[study == 2, 0] = 0
    named = np.where(rng.random(len(kind)) < wrong, rng.integers(count, size=len(kind)), kind)
    obs = pd.DataFrame(
        {
            "study": np.array(["first", "second", "third"])[study],
            "donor": [f"d{number}" for number in batch],
            "label": np.array(NAMES)[named, study],
        },
        [f"c{number}" for number in range(len(kind))],
    )
    var = pd.DataFrame(index=genes + [f"G{number}" for number in range(120)])
    return ad.AnnData(sparse.csr_matrix(values), obs, var)
