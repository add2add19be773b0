channels: [conda-forge]
dependencies:
  - python=3.12
  - anndata=0.13.4
  - dask-core
  - numpy=2
  - pandas=3.0.6
  - pyyaml=6
  - r-base=4.5
  - r-seurat=5.5.1
  - scikit-learn=1.9.1
  - scipy=1
  - threadpoolctl=3
  - tqdm=4
