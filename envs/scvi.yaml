channels: [conda-forge]
dependencies:
  - python=3.12
  - anndata=0.13.4
  - dask-core
  - numpy=2
  - pandas=3.0.6
  - pytorch=2.10.0
  - pyyaml=6
  - scikit-learn=1.9.1
  - scipy=1
  - scvi-tools=1.4.2
  - threadpoolctl=3
  - tqdm=4
