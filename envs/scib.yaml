channels: [conda-forge]
dependencies:
  - python=3.12
  - anndata=0.13.4
  - dask-core
  - pyyaml=6
  - scanpy=1.12.4
  - scikit-learn=1.9.1
  - threadpoolctl=3
  - pip
  - pip: [scib-metrics==0.5.10]
